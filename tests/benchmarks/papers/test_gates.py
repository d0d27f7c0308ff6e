from benchmarks.papers import gates


def runs(success, error):
    return [[{"success": success + change, "reply_error": error, "outcome_error": 0.1}] for change in (-0.01, 0.01)]


def test_a_row_has_the_ungated_planners_error_and_its_loss(tmp_path):
    results = {
        (gates.WHOLE, "No gate"): runs(0.9, 0.05),
        (gates.WHOLE, "Random"): runs(0.9, 0.06),
        ("noise=0.5", "No gate"): runs(0.7, 0.5),
        ("noise=0.5", "Random"): runs(0.6, 0.4),
    }
    axes = [gates.WHOLE, "noise=0.5"], ["No gate", "Random"]
    assert "| noise=0.5 | .500 | .100 | .200 | .700 [.573, .827] | .600 [" in gates.markdown(results, *axes)
    gates.plot(results, *axes, tmp_path / "gates.png")
    assert (tmp_path / "gates.png").read_bytes().startswith(b"\x89PNG")
