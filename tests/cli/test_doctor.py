from oprover.cli.gpu_trials import Trial, under_deepspeed


def test_a_trial_passes_under_deepspeed_and_fails_with_its_log(capsys, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    assert Trial("good", under_deepspeed("zero3", 1)).run()
    assert not Trial("bad", settings=("vllm.command=absent",)).run()
    with open(capsys.readouterr().out.split()[-3]) as log:
        assert "there is no program `absent`" in log.read()
