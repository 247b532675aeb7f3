import pytest

from rhulsv.errors import InputError
from rhulsv.parameters import rules
from rhulsv.parameters.schema import SETTINGS, Parameters
from tests.parameters.reference_page import PAGE, SECTIONS, page


def test_the_reference_page_is_current():
    assert {each.section for each in SETTINGS.values()} == set(SECTIONS)
    assert PAGE.read_text(encoding="utf-8") == page(), "run python -m tests.parameters.reference_page"


def test_every_default_passes_its_own_check():
    assert Parameters().changed(**vars(Parameters())) == Parameters()


def test_a_setting_without_effect_is_reported():
    parameters = Parameters().changed(machine="pattern", kernel="linear", gamma=2, epsilon=1, chunk_size=9, C=3)
    assert rules.unused(parameters) == ["gamma", "chunk_size", "epsilon"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"nu": 0.5, "loss": "squared"}, "only the linear loss"),
        ({"machine": "regression", "class_weight": "balanced"}, "no classes"),
        ({"scaling": "local", "scale_lower": 1}, "must be below"),
        ({"kernel": "fourier_strong", "gamma": 1}, "gamma below 1"),
        ({"kernel": "precomputed", "scaling": "local"}, "cannot be scaled"),
        ({"device": "gpu", "kernel": "precomputed"}, "you supply the kernel values"),
        ({"device": "gpu", "kernel": "linear", "form": "primal"}, "CPU only"),
        ({"form": "primal"}, "needs the linear kernel"),
        ({"machine": "regression", "nu": 0.5, "C": 0}, "finite C"),
    ],
)
def test_settings_that_do_not_go_together_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        rules.check(Parameters().changed(**settings))
