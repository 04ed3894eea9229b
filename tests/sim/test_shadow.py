import numpy as np

from inspector.sim.observers import shadow


def test_entries_survive_compression_and_a_change_of_the_cell_size(monkeypatch):
    monkeypatch.setattr(shadow, "_RESIDENT_CELLS", 4096)
    random, kept = np.random.default_rng(0), shadow.Shadow(stamp=np.intp, value=np.uint32)
    expected = np.zeros(1 << 20, np.uint32)
    for step in range(60):
        size = 4 if step < 30 else 1
        start = int(random.integers(120)) << 13
        positions = start + size * random.choice(8192, 500, replace=False)
        cells = kept.cells(positions, size)
        for column in kept.columns.values():
            assert (column[cells] == expected[positions]).all()
        values = random.integers(1 << 32, size=500, dtype=np.uint32)
        kept.columns["stamp"][cells] = kept.columns["value"][cells] = values
        expected[positions[:, None] + np.arange(size)] = values[:, None]
    assert kept._slabs
