"""`watch` judges a model's layers on a real step."""

import pytest
from outside import run_python
from support import ROOT

pytestmark = pytest.mark.outside


def test_the_scenes():
    run_python("""
        import watched
        watched.right_layers_pass_and_the_step_keeps_its_bits()
        watched.a_fault_is_found_in_its_layer_and_saved()
        watched.layers_near_the_edge_are_noted()
        watched.a_gate_is_followed()
        watched.a_gradient_penalty_is_no_fault()
        watched.calls_in_threads_are_kept_apart()
        watched.replicas_are_not_judged()
        watched.a_copy_of_the_model_is_not_watched()
        watched.what_was_not_checked_is_said()
    """)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gpt2", "t5-small", "resnet18"])
def test_a_published_model_passes_until_a_fault_is_planted(name):
    shown = run_python(f"""
        import runpy
        runpy.run_path({str(ROOT / "scripts/watch_models.py")!r})["check"]({name!r}, "float32")
    """)
    assert "0 failed; the planted fault is found" in shown
