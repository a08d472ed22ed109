PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed
NBVAL := $(BIN)/pytest --nbval --nbval-current-env --nbval-sanitize-with tests/book/pictures.cfg -p no:cacheprovider

.PHONY: book test test-slow test-gpu test-slurm notebooks lint site clean

# Execute every chapter, and render those notebooks to _build/html.
book: $(READY)
	$(stage)
	$(BIN)/python -m grokking_book.cli.chapters _build/source/book
	$(render)

# Render the committed notebooks, without executing them.
site: $(READY)
	$(stage)
	$(render)

test: lint
	$(BIN)/pytest
	$(NBVAL) book/*.ipynb
	$(MAKE) site
	$(BIN)/pytest -m site

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-slow: $(READY)
	$(BIN)/pytest -m "slow or slurm" -rs

test-slurm: $(READY)
	$(BIN)/pytest -m slurm -rs

test-gpu: $(READY)
	$(BIN)/grokking-book bench --device cuda
	$(BIN)/pytest -m gpu

# Rewrite the committed notebooks: all of them, or those named as in CHAPTERS="1 3".
notebooks: $(READY)
	$(BIN)/python -m grokking_book.cli.chapters book $(CHAPTERS)

clean:
	rm -rf _build

$(READY): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@

define stage
	rm -rf _build/source _build/html _build/.doctrees
	mkdir -p _build/source
	cp -R _config.yml _toc.yml book _build/source
	rm _build/source/book/*.py
endef

define render
	$(BIN)/jupyter-book build _build/source --path-output . --warningiserror --keep-going --quiet
	@echo "Open _build/html/index.html"
endef
