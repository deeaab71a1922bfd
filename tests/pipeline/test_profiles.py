import pytest

from reams.base.errors import InputError
from reams.base.files import KIT
from reams.methods.prompts import Prompts
from reproduce.analysis.paper import load_paper
from reproduce.config.overrides import model_overrides, narrowed
from reproduce.config.profile import bundled_names, load_profile
from reproduce.host.planning.plan import method_facts


def plan_of(profile):
    return [(e.set, e.methods, e.limit, e.optional) for e in profile.experiments]


@pytest.mark.parametrize("name", bundled_names())
def test_each_bundled_profile_resolves(name):
    # `api` leaves its models to the user.
    given = [f'models.{role}.name="m"' for role in ("code", "reason") if name == "api"]
    profile = load_profile(name, given)
    assert profile.name == name
    assert set(method_facts(profile)) == {m for e in profile.experiments for m in e.methods}


def test_the_example_profile_resolves():
    profile = load_profile(str(KIT / "examples/chat-policy.toml"))
    assert set(method_facts(profile)) == {"codet5-warm", "codet5-reinforce"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_profile_extends_another_and_its_paths_start_at_its_folder(tmp_path, encoding):
    text = '# café\r\nextends = "smoke"\r\n[settings]\r\nrounds = 2\r\n[rl]\r\nreward = "r.py"\r\n'
    (tmp_path / "mine.toml").write_bytes(text.encode(encoding))
    profile, smoke = load_profile(str(tmp_path / "mine.toml")), load_profile("smoke")
    assert (profile.name, profile.rl.reward) == ("mine", tmp_path / "r.py")
    assert profile.settings == smoke.settings.model_copy(update={"rounds": 2})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seeds = [", "not valid TOML"),
        ("", "experiments: Field required"),
        ('extends = "bad.toml"', "extends itself"),
        ('extends = "nothing"', "neither a file nor a profile"),
        ('extends = "smoke"\nformat = 2', "format"),
        ('extends = "smoke"\nname = "../up"', "name: String should match"),
        ('extends = "smoke"\nsettings.temperature = inf', "finite"),
        ('extends = "smoke"\nmodels.code.name = "~no-such-user/m"', "not a usable path"),
        ('extends = "smoke"\nmodels.code.name = "\\u0000"', "not a usable path"),
        pytest.param("seeds = " + "9" * 5000, "not valid TOML", id="huge"),
        ('extends = "smoke"\nseeds = [1, 1]', "each seed once"),
        (
            'extends = "smoke"\nsettings.round = 2',
            r"settings.round is not a key \(did you mean rounds",
        ),
        ('extends = "smoke"\nsettings.rounds = 0', "settings.rounds: Input should be greater"),
        ('experiments = [{set = "matq", methods = ["reams"]}]', "neither a file nor a problem set"),
        ('experiments = [{set = "dev", methods = ["reams"]}]', r"Add \[models.code\]"),
        ('experiments = [{set = "dev", methods = ["codex-replay"]}]', "published with mathq"),
        ('extends = "smoke"\nexperiments = [{set = "dev", methods = ["reams", "reams"]}]', "twice"),
        ('extends = "smoke"\ncomparisons = [{a = "reams", b = "ream"}]', "no method 'ream'"),
    ],
)
def test_a_bad_profile_names_its_fault(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        method_facts(load_profile(str(tmp_path / "bad.toml")))


def test_set_takes_toml_values_and_bare_words():
    profile = load_profile("quick", ["rl.seeds=[4, 5]", "rl.advantage=group", "rl.ppo.steps = 3"])
    assert (profile.rl.seeds, profile.rl.advantage, profile.rl.ppo.steps) == ((4, 5), "group", 3)
    with pytest.raises(InputError, match="KEY=VALUE"):
        load_profile("quick", ["rounds"])


def test_another_model_drops_the_settings_of_the_last(tmp_path):
    choices = [f"code={tmp_path}", "reason=llama@http://127.0.0.1:8000/v1", "embed=a/b@v2"]
    models = load_profile("paper", model_overrides(choices)).models
    code, reason, embed = models["code"], models["reason"], models["embed"]
    assert (code.name, code.revision, code.device) == (str(tmp_path), None, "cuda")
    assert (reason.name, reason.server, reason.device) == (
        "llama",
        "http://127.0.0.1:8000/v1",
        "cpu",
    )
    assert (embed.name, embed.revision) == ("a/b", "v2")


def test_flags_narrow_a_profile_and_what_is_named_is_not_optional():
    quick = load_profile("quick")
    assert plan_of(narrowed(quick, "mathq", "reams, direct", None)) == [
        ("mathq", ("reams", "direct"), None, False)
    ]
    assert plan_of(narrowed(quick, None, "direct,codex-replay", 5)) == [
        ("starter", ("direct",), 5, False),
        ("mathq", ("direct",), 5, True),
        ("mathq", ("codex-replay",), 5, False),
    ]


@pytest.mark.parametrize("name", ["paper-core", "paper", "open"])
def test_the_gpu_profiles_ask_for_detailed_reasoning_and_have_room_for_it(name):
    profile = load_profile(name)
    settings, question_tokens = profile.settings, 1024
    assert (settings.prompts.explain, settings.reasoning_tokens) == (Prompts().explain, 1536)
    assert profile.models["reason"].context >= question_tokens + settings.reasoning_tokens
    rewrite = question_tokens + 2 * settings.reasoning_tokens + settings.program_tokens
    assert profile.models["code"].context >= rewrite
    assert profile.primary.model_dump() == {"set": "mathq", "a": "reams", "b": "resample"}


def test_paper_core_runs_what_the_first_nine_claims_need_and_nothing_else():
    needed = {method for claim in load_paper().claims[:9] for method in claim.methods[0]}
    profile = load_profile("paper-core")
    for experiment, start in zip(profile.experiments, ["", "from sympy import *\n"], strict=True):
        assert (experiment.set, experiment.limit) == ("mathq", None)
        assert set(map(profile.base_of, experiment.methods)) == needed
        [prompts] = {profile.settings_of(method).prompts for method in experiment.methods}
        assert prompts.program_start == start and start.strip() in prompts.program


@pytest.mark.parametrize("key", ["first_block_only = true", "prompts.blind_fix = 'Again.'"])
def test_a_retired_setting_is_named_and_changes_nothing(tmp_path, capsys, key):
    (path := tmp_path / "old.toml").write_text(f'extends = "smoke"\nsettings.{key}\n')
    assert load_profile(str(path)).settings == load_profile("smoke").settings
    assert f"sets {key.split()[0].split('.')[-1]}, which no longer" in capsys.readouterr().err
