import pytest

from mixopt.benchmarks.harness import Settings
from mixopt.benchmarks.suites import campaign, proof


def test_both_provers_reach_the_same_bound():
    table = proof.run(Settings(quick=True)).tables["boosted trees"]
    assert table["closed"].all()
    assert table["bound"][0] == pytest.approx(table["bound"][1], rel=1e-6)


def test_a_campaign_that_is_cut_short_is_reported_as_such():
    tables = campaign.run(Settings(quick=True)).tables
    casts = tables["seeds"]["suggest"][0]
    assert tables["campaigns"]["campaigns cut short"][0] == (casts > campaign.BATCH)
    assert 0 < tables["campaigns"]["random, median casts"][0] < tables["campaigns"]["mixes"][0]
