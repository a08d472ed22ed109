from grokking_book import catalogue
from grokking_book.core import Run, get_run, store
from grokking_book.sweep.shipping import ship_declared


def test_shipping_makes_trims_and_removes(tiny, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(store, "SHIPPED", tmp_path / "shipped")
    kept, dropped, new = (tiny.set(seed=seed) for seed in range(3))

    def ships(declared, **options):
        monkeypatch.setattr(catalogue, "shipped", lambda: declared)
        assert ship_declared(device="cpu", **options)
        return {path.name: Run.open(path).snapshots for path in store.SHIPPED.iterdir()}

    get_run(kept), get_run(dropped)
    first = ships({kept: "weights", dropped: "metrics"})
    assert first == {kept.key: [30, 60], dropped.key: []}
    assert ships({kept: "last", new: "metrics"}, dry_run=True) == first
    assert capsys.readouterr().out.split()[:3] == ["remove", dropped.key, new.key]
    assert ships({kept: "last", new: "metrics"}) == {kept.key: [60], new.key: []}
