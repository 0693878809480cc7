def test_a_skill_answers_is_named_and_keeps_its_things_between_commands(run, loaded):
    result = run("ask", "Set a timer for 25 minutes", "--out", "a.wav", "--json")
    assert (result.json["skill"], result.json["reply"]) == ("timers", "Timer set for 25 minutes.")
    assert result.json["spoken"] == "Timer set for twenty-five minutes."
    assert "only while the window is running" in result.err
    assert run("ask", "Cancel the timer", "--out", "b.wav").out == "Cancelled your 25 minute timer.\n"
