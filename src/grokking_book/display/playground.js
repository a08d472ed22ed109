// The controls and the two grids of playground.html. `root` is its element, and the rest is from playground.py.
// Every control changes `state`, and all that is shown is drawn from `state`.
function playground(root, { p, unseen, inputs, models, files }) {
  const all = (name) => [...root.querySelectorAll(`[data-${name}]`)], $ = (name) => all(name)[0];
  const range = Array.from({ length: p }, (_, i) => i), cells = range.flatMap((x) => range.map((y) => [x, y]));
  const most = Math.min(cells.length - 1, Math.max(...models.map(({ runs }) => runs[0].examples)));
  const percent = (share) => `${Math.round(100 * share)}%`, same = (u, v) => `${u}` === `${v}`;
  const state = {
    rule: null,
    examples: [], // each is {at: [x, y], lie}, and its z is off by `lie`
    query: null,
    solvers: [0, 1], // for each grid, a place among the models and then the oracles
    seed: 0, // a place in each model's runs
    step: null, // an earlier snapshot, or null for the last weights
  };
  let answers = [], drawing = 0; // for each grid and question, the chance of each answer

  // The task

  const answer = ([x, y], [a, b] = state.rule) => (a * x + b * y) % p;
  const triple = ({ at, lie }) => [...at, (answer(at) + lie) % p];
  const given = (at) => state.examples.some((example) => same(example.at, at));
  // The numbers c for which a question is c times the input (u, v).
  const factors = ([x, y], [u, v]) => range.filter((c) => (u || v) && (c * u) % p === x && (c * v) % p === y);
  const match = (at) => state.examples.find((example) => factors(at, example.at).length);

  // The first input, in the run's own shuffled order, that tells the most: z is not 0, and it is on a new line.
  function nextInput() {
    const free = [...inputs, ...cells].filter((at) => !given(at)), telling = free.filter((at) => answer(at));
    return telling.find((at) => !match(at)) ?? telling[0] ?? free[0];
  }

  function setCount(count) {
    state.examples = state.examples.slice(0, count);
    while (state.examples.length < count) state.examples.push({ at: nextInput(), lie: 0 });
  }

  // The rule after the present one in a list, with examples chosen for it. Rules that look like special cases are skipped.
  function nextRule(rules, count = state.examples.length) {
    const plain = rules.filter(([a, b]) => a && b && a !== b), list = plain.length ? plain : rules;
    state.rule = list[(list.findIndex((rule) => same(rule, state.rule)) + 1) % list.length];
    state.examples = [];
    setCount(count);
  }

  function toggleExample() {
    if (given(state.query)) state.examples = state.examples.filter(({ at }) => !same(at, state.query));
    else if (state.examples.length < most) state.examples.push({ at: state.query, lie: 0 });
  }

  // The solvers

  // Each oracle gives a function from a question to the answers that it votes for.
  const oracles = [
    {
      name: "Ratio matching",
      votes: (triples) => (at) => triples.flatMap(([u, v, z]) => factors(at, [u, v]).map((c) => (c * z) % p)),
    },
    {
      name: "Exact solver",
      votes(triples) {
        const fits = cells.map((rule) => triples.filter(([x, y, z]) => answer([x, y], rule) === z).length);
        const top = Math.max(...fits), rules = cells.filter((_, i) => fits[i] === top);
        return (at) => rules.map((rule) => answer(at, rule));
      },
    },
  ];
  const solvers = [...models, ...oracles], shown = () => state.solvers.map((index) => solvers[index]);
  const runsOf = (seed) => models.map(({ runs }) => runs[seed]);

  function shares(votes) {
    return range.map((z) => (votes.length ? votes.filter((vote) => vote === z).length / votes.length : 1 / p));
  }

  // The steps that the slider stops at: the snapshots that every model has, and then the last weights.
  function stops(seed = state.seed) {
    const runs = runsOf(seed), shared = (step) => runs.every((run) => step < run.last && run.snapshots.includes(step));
    return [...(files ? runs[0].snapshots.filter(shared) : []), null];
  }

  // A script tag, because a page that is opened from disk may not fetch.
  function load(name) {
    return new Promise((resolve) => {
      const script = Object.assign(document.createElement("script"), { src: `${files}/${encodeURIComponent(name)}.js` });
      script.onload = script.onerror = () => (script.remove(), resolve(script.weights));
      document.head.append(script);
    });
  }

  // A run's model at a step, or undefined if its weights cannot be had. A failure is not kept, so it can be tried again.
  const loading = new Map(), fileOf = (run, step) => `${run.key}-${step ?? run.last}`;
  async function network(run, step) {
    const name = fileOf(run, step);
    if (!loading.has(name)) {
      const weights = Promise.resolve((step === null && run.weights) || load(name));
      loading.set(name, weights.then((found) => found && new Transformer({ config: run.config, weights: found })));
    }
    const found = await loading.get(name);
    if (!found) loading.delete(name);
    return found;
  }

  // The logits for every question: a column at a time, so that the page stays alive, and no more once `wanted` is false.
  async function ask(model, triples, wanted) {
    const context = model.read(triples.flat()), logits = [];
    for (const x of range) {
      await new Promise((resume) => setTimeout(resume));
      if (!wanted()) break;
      const half = model.step(context, x);
      for (const y of range) logits.push([...model.step(half, y).at(-1).logits]);
    }
    return logits;
  }

  async function compute() {
    const turn = ++drawing, wanted = () => turn === drawing, triples = state.examples.map(triple);
    const runs = shown().map((solver) => solver.runs?.[state.seed]), logits = [null, null];
    root.setAttribute("aria-busy", true);
    showControls();
    for (const [side, run] of runs.entries()) {
      if (run && !loading.has(fileOf(run, state.step))) all("score")[side].textContent = "Loading…";
    }
    const networks = await Promise.all(runs.map((run) => run && network(run, state.step)));
    if (!wanted()) return;
    if (runs.some((run, side) => run && !networks[side])) return fallBack();
    for (const [side, model] of networks.entries()) {
      if (model) logits[side] = await ask(model, triples.slice(0, runs[side].examples), wanted);
      if (!wanted()) return;
    }
    answers = shown().map(({ votes }, side) => logits[side]?.map(Transformer.softmax) ?? cells.map(votes(triples)).map(shares));
    root.result = { rule: state.rule, triples, logits }; // for the curious, and for the test against PyTorch
    root.setAttribute("aria-busy", false);
    showGrids();
    showQuestion();
  }

  function fallBack() {
    const [asked, first] = [state.seed, 0].map((seed) => runsOf(seed)[0]);
    $("trouble").textContent =
      `Could not load seed ${asked.seed} at step ${(state.step ?? asked.last).toLocaleString("en")}, so this is seed ${first.seed}, fully trained. ` +
      (root.closest(".bd-article") ? "Check your connection, and try again."
        : "The other seeds and steps are files of the book's website, and are not available in a notebook.");
    Object.assign(state, { seed: 0, step: null });
    compute();
  }

  // What is shown

  // A solver's best guess. `right` is the chance that it is right, if ties are broken at random.
  function guess(chances, truth) {
    const sure = Math.max(...chances), best = range.filter((z) => chances[z] > sure - 1e-9);
    return { best, sure, right: best.includes(truth) / best.length };
  }

  function showControls() {
    [$("a").value, $("b").value] = state.rule;
    $("count").value = state.examples.length;
    $("counted").textContent = `${state.examples.length} of ${most}`;
    chips.forEach((chip, index) => {
      const example = state.examples[index], [x, y, z] = example ? triple(example) : [];
      chip.disabled = !example;
      chip.textContent = example ? `${x}, ${y} ${example.lie ? "↛" : "→"} ${z}` : "";
      chip.setAttribute("aria-label", example ? `x ${x}, y ${y}, z ${z}` : "No example");
      chip.setAttribute("aria-pressed", Boolean(example?.lie));
    });
    all("solver").forEach((select, side) => (select.value = state.solvers[side]));
    const steps = stops(), ends = new Set(runsOf(state.seed).map((run) => run.last));
    const step = state.step ?? (ends.size > 1 ? null : [...ends][0]), label = step ? `step ${step.toLocaleString("en")}` : "the end";
    Object.assign($("stop"), { max: Math.max(1, steps.length - 1), disabled: steps.length === 1 });
    $("stop").value = state.step === null ? $("stop").max : steps.indexOf(state.step);
    $("stop").setAttribute("aria-valuetext", ($("step").textContent = label));
    $("seed").value = state.seed;
    $("runs").textContent = `The runs: ${models.map(({ name, runs }) => `${name} is ${runs[state.seed].key}`).join("; ")}.`;
    showQuestion();
  }

  function showGrids() {
    answers.forEach((grid, side) => {
      let total = 0;
      cells.forEach((at, i) => {
        const { sure, right } = guess(grid[i], answer(at)), square = squares[side][i];
        total += right;
        square.className = `square ${right === 1 ? "hit" : right ? "" : "miss"}${given(at) ? " given" : ""}`;
        square.style.setProperty("--sure", 0.15 + (0.85 * (sure - 1 / p)) / (1 - 1 / p));
      });
      all("score")[side].textContent = `${percent(total / cells.length)} right`;
      all("grid")[side].setAttribute("aria-label", `${shown()[side].name}: every question. The arrow keys choose one, and Enter makes it an example.`);
    });
  }

  function showQuestion() {
    const [x, y] = state.query, index = x * p + y, truth = answer(state.query);
    [$("x").value, $("y").value, $("truth").textContent] = [x, y, truth];
    $("toggle").textContent = given(state.query) ? "Remove example" : "Add as example";
    $("toggle").setAttribute("aria-disabled", !given(state.query) && state.examples.length === most);
    for (const grid of squares) grid.forEach((square, i) => square.classList.toggle("asked", i === index));
    $("note").textContent = notes().join(" ");
    if (root.getAttribute("aria-busy") === "true") return; // `answers` are for an earlier state
    const spoken = answers.map((grid, side) => {
      const { best, sure, right } = guess(grid[index], truth);
      const says = best.length > 1 ? "Can only guess" : `Says ${best} ${right ? "✓" : "✗"}, ${percent(sure)} sure`;
      all("says")[side].textContent = says;
      return `${shown()[side].name}, ${all("score")[side].textContent}. ${says}.`;
    });
    $("spoken").textContent = `x ${x}, y ${y}. The truth is ${truth}. ${spoken.join(" ")}`;
  }

  function notes() {
    const source = match(state.query), runs = runsOf(state.seed), named = (test) => models.filter((_, i) => test(runs[i])).map(({ name }) => name);
    const trained = named((run) => run.tasks.some((task) => same(task, state.rule)));
    const short = named((run) => run.examples < state.examples.length);
    return [
      given(state.query) ? "This question is one of the examples."
        : source ? `This question is ${factors(state.query, source.at)} times the example (${source.at.join(", ")}), so ratio matching answers it.`
        : "This question is no multiple of an example.",
      trained.length ? `Trained on this rule: ${trained.join("; ")}.` : "No model here was trained on this rule.",
      short.length ? `Too many examples for: ${short.join("; ")}. The last ones are not read.` : "",
      !$("training").hidden && stops().length === 1 ? "This seed has only its last weights, so the training slider is off." : "",
    ];
  }

  // The controls

  const fill = (select, names) => select.replaceChildren(...names.map((name, index) => new Option(name, index)));
  const make = (parent, tag) => parent.appendChild(document.createElement(tag));
  const change = (act) => (event) => {
    act(Number(event.target.value));
    $("trouble").textContent = "";
    compute();
  };
  const choose = (at) => {
    state.query = at.map((value) => Math.max(0, Math.min(p - 1, value)));
    showQuestion();
  };

  const chips = Array.from({ length: most }, (_, index) => {
    const lie = () => (state.examples[index].lie = state.examples[index].lie ? 0 : 1 + (index % (p - 1)));
    return Object.assign(make($("examples"), "button"), { onclick: change(lie) });
  });
  const squares = all("grid").map((grid) => {
    grid.onclick = ({ clientX, clientY }) => {
      const box = grid.getBoundingClientRect();
      choose([(clientX - box.left) / box.width, (box.bottom - clientY) / box.height].map((share) => Math.floor(share * p)));
    };
    grid.onkeydown = (event) => {
      const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] }[event.key];
      if (event.altKey || event.ctrlKey || event.metaKey || !(move || event.key === "Enter" || event.key === " ")) return;
      event.preventDefault();
      event.stopPropagation(); // the site may turn its pages with the arrow keys
      move ? choose(state.query.map((value, axis) => value + move[axis])) : $("toggle").click();
    };
    return cells.map(([x, y]) => {
      const square = Object.assign(make(grid, "span"), { className: "square" });
      square.style.gridArea = `${p - y} / ${x + 1}`;
      return square;
    });
  });
  for (const name of ["a", "b", "x", "y"]) fill($(name), range);
  fill($("seed"), models[0].runs.map((run) => run.seed));
  all("solver").forEach((select, side) => {
    fill(select, solvers.map(({ name }) => name));
    select.onchange = change((index) => (state.solvers[side] = index));
  });
  $("a").onchange = change((a) => (state.rule = [a, state.rule[1]]));
  $("b").onchange = change((b) => (state.rule = [state.rule[0], b]));
  $("x").onchange = $("y").onchange = () => choose([Number($("x").value), Number($("y").value)]);
  const never = unseen.filter((rule) => !runsOf(0).some((run) => run.tasks.some((task) => same(task, rule))));
  const fresh = never.length ? never : unseen;
  $("unseen").onclick = change(() => nextRule(fresh));
  $("seen").onclick = change(() => nextRule((shown().find(({ runs }) => runs) ?? models[0]).runs[state.seed].tasks));
  $("count").oninput = change(setCount);
  $("toggle").onclick = change(toggleExample);
  $("stop").oninput = change((index) => (state.step = stops()[index]));
  $("seed").onchange = change((seed) => Object.assign(state, { seed, step: null }));

  root.style.setProperty("--p", p);
  root.style.setProperty("--chip", `${30 + 23 * `${p - 1}`.length}px`); // room for three numbers
  $("p").textContent = p;
  $("count").max = most;
  $("trouble").textContent = "";
  $("training").hidden = models[0].runs.every((_, seed) => stops(seed).length === 1);
  $("seeds").hidden = models[0].runs.length === 1;
  nextRule(fresh, Math.min(4, most));
  state.query = nextInput();
  compute();
}
