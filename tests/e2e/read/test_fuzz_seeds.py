"""Each parser survives its fuzz seeds and seeded mutations of them."""
import pytest

from fuzz.driver import PARSERS, run_target, write_seeds
from support.harness import BUILD


@pytest.mark.parametrize("parser", PARSERS)
def test_seeds_and_their_mutations_do_no_harm(parser, tmp_path):
    seeds = write_seeds(parser, tmp_path)
    assert seeds
    assert int(run_target(BUILD, parser, *seeds).stdout.split()[-2]) >= len(seeds)
