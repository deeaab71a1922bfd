"""The parts of `--rehearse`. `.ci/run` rehearses `paper` and `open` whole, in the containers."""

import json

import huggingface_hub
import pytest
import torch

from reams import Completion
from reams.models import hub
from reams.models.local.backend import LocalModel
from reams.models.model import Prompt, Request
from reams.models.spec import ModelSpec
from reproduce.analysis.grades.graded_run import grade_run
from reproduce.analysis.rehearsal import real_run
from reproduce.analysis.verdicts.claims import assessments
from reproduce.config.profile import load_profile
from reproduce.host.rehearsal import profile as rehearsing
from reproduce.host.rehearsal import random_weights
from reproduce.host.rehearsal.look_alike import architecture_of
from reproduce.runner.rehearsal import seconds_per_token
from reproduce.store.folder import REHEARSAL, TRAINING, load_run, read_manifest
from tests.synthetic_run import summary

ON_STARTER = 'experiments=[{set="starter", methods=["zero-shot", "reams", "resample"]}]'


@pytest.fixture(autouse=True)
def no_hub(monkeypatch, tmp_path):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(rehearsing, "find_gpu", lambda: None)
    hub._listing.cache_clear()


def tiny(name, role, store, **settings):
    folder, _ = random_weights.random_model(ModelSpec(name=name), role, False, store)
    return LocalModel(ModelSpec(name=str(folder), **settings), folder)


@pytest.mark.parametrize(
    ("profile", "role", "billions"),
    [
        ("paper", "code", 13.02),
        ("paper", "reason", 8.03),
        ("paper", "codet5", 0.22),
        ("open", "code", 7.62),
        ("open", "reason", 7.62),
    ],
)
def test_a_full_size_look_alike_has_the_published_size(tmp_path, profile, role, billions):
    architecture = architecture_of(load_profile(profile).models[role].name, role)
    (tmp_path / "config.json").write_text(json.dumps(architecture["config"]))
    network = random_weights.empty_network(tmp_path, role)
    assert round(network.num_parameters() / 1e9, 2) == billions


def test_a_deep_model_is_one_layer_on_disk_and_all_of_them_to_the_checks(tmp_path):
    folder = tiny("meta-llama/Llama-3.1-8B-Instruct", "reason", tmp_path).folder
    before = (folder / "pytorch_model.bin").stat().st_size, hub.parameters_in(folder)
    random_weights._change_config(folder, {"num_hidden_layers": 32})
    random_weights.write_weights(folder, "reason")
    assert (folder / "pytorch_model.bin").stat().st_size < 1.2 * before[0]
    assert hub.count_parameters(ModelSpec(name=str(folder))) > 5 * before[1]
    # Ids that the tokenizer lacks, as a full-size look-alike writes them.
    random_weights._change_config(folder, {"vocab_size": 20_000})
    random_weights.write_weights(folder, "reason")
    model = LocalModel(ModelSpec(name="m", precision="int8"), folder)
    [(_, reply)] = model.complete([Request(Prompt("Add."), 3, temperature=1)])
    assert reply.tokens == 3


def test_a_models_own_files_are_used_where_they_can_be_had(tmp_path):
    own = tiny("Qwen/Qwen2.5-7B-Instruct", "code", tmp_path).folder
    folder, alike = random_weights.random_model(ModelSpec(name=str(own)), "code", False, tmp_path)
    assert not alike and folder != own
    assert (folder / "tokenizer.json").read_bytes() == (own / "tokenizer.json").read_bytes()


def test_on_a_gpu_the_weights_and_batches_are_full_size(monkeypatch, tmp_path):
    sizes = {}

    def random_model(spec, role, full_size, store):
        sizes[role] = full_size
        return store / role, True

    monkeypatch.setattr(rehearsing, "random_model", random_model)
    monkeypatch.setattr(rehearsing, "find_gpu", lambda: "a GPU")
    plan = 'experiments=[{set="starter", methods=["reams", "codex-few-shot", "codet5-ppo"]}]'
    found = rehearsing.rehearsal_of(
        load_profile("paper", [plan, "rl.data.gsm8k_weight=0"]), tmp_path
    )
    assert sizes == {"code": True, "reason": True, "codet5": True, "embed": False}
    assert (found.models["reason"].device, found.models["reason"].precision) == ("cuda", "int8")
    assert (found.rl.ppo.batch, found.rl.ppo.steps) == (128, 2)
    assert found.rehearsal.training_steps["codet5-ppo"] == 3 * 500


def test_a_served_model_is_rehearsed_with_no_server_and_no_key(tmp_path):
    served = [
        f'models.{r}={{server="http://127.0.0.1:1/v1", key_variable="K"}}'
        for r in ("code", "reason")
    ]
    found = rehearsing.rehearsal_of(
        load_profile("paper-core", [ON_STARTER, *served]), tmp_path / "o"
    )
    assert {(spec.server, spec.key_variable) for spec in found.models.values()} == {(None, None)}
    assert all(hub.fetch_model(spec).is_dir() for spec in found.models.values())


@pytest.mark.parametrize(
    ("settings", "lengths"),
    [({"engine": "generate"}, [200] * 3), ({"precision": "int8"}, [64] * 3)],
)
def test_a_rate_is_taken_over_a_full_batch_that_no_loop_ends(tmp_path, settings, lengths):
    model = tiny("Qwen/Qwen2.5-7B-Instruct", "code", tmp_path, batch=3, **settings)
    write, written = model.engine().write, []

    def taking_ten_seconds_each(replies):
        for reply in write(replies):
            reply.seconds = 10
            written.append(len(reply.tokens))
            yield reply

    model.engine().write = taking_ten_seconds_each
    assert seconds_per_token(model, 200) == 10 / lengths[0]
    assert written == lengths


def test_eight_bits_on_a_cpu_are_rehearsed_at_full_size_and_measured(kit, monkeypatch, tmp_path):
    sizes = []

    def random_model(spec, role, full_size, store):
        sizes.append(full_size)
        return tmp_path / role, False

    monkeypatch.setattr(rehearsing, "random_model", random_model)
    monkeypatch.setattr("reproduce.runner.rehearsal.seconds_per_token", lambda _, n: 0.1)
    kit.model = WritesToItsLimit()
    profile = load_profile("paper-core-cpu", [ON_STARTER, "models.code.memory_gb=2"])
    out = kit.run(rehearsing.rehearsal_of(profile, tmp_path / "o"))
    real = real_run(load_run(out))
    assert sizes == [True, True] and real.peak_bytes > 2e9
    assert real.writing_seconds == pytest.approx(78 * (5 * 76.8 + 153.6))
    assert "the CPU would take" in summary(out)


class WritesToItsLimit:
    name = identity = "random"
    chat = True

    def complete(self, requests):
        for index, request in enumerate(requests):
            text = f"# {hash(request)}"
            yield (
                index,
                Completion(request.prompt.request, text, 1, request.max_tokens, "length", 0),
            )

    def close(self):
        pass


TRAINS_ALONE = 'experiments=[{set = "starter", methods = ["codet5-ppo"]}]'


def test_a_rehearsal_cuts_each_arm_of_a_sweep_short(monkeypatch, tmp_path):
    monkeypatch.setattr(rehearsing, "random_model", lambda _, role, *a: (tmp_path / role, False))
    sweep = "arms.mine.rl = {select = 'mixed', ppo = {steps = [50, 70], batch = 64}}"
    profile = load_profile("smoke", [sweep, TRAINS_ALONE.replace("codet5-ppo", "mine")])
    rehearsal = rehearsing.rehearsal_of(profile, tmp_path / "o")
    config = rehearsal.every_arm()["mine-70"].config
    assert (config.ppo.steps, config.ppo.batch, config.select) == (2, 8, "all")
    assert rehearsal.rehearsal.training_steps == {"codet5-warm": 14, "mine-50": 50, "mine-70": 70}


def test_a_rehearsal_on_a_gpu_ends_with_the_real_runs_memory_and_time(kit, monkeypatch, tmp_path):
    monkeypatch.setattr(rehearsing, "find_gpu", lambda: "a GPU")
    monkeypatch.setattr(rehearsing, "random_model", lambda _, role, *a: (tmp_path / role, False))
    rates = {768: 0.004, 1536: 0.002}
    monkeypatch.setattr("reproduce.runner.rehearsal.seconds_per_token", lambda _, n: rates[n])
    monkeypatch.setattr(torch.cuda, "max_memory_reserved", lambda: 31_400_000_000)
    kit.model = WritesToItsLimit()
    out = kit.run(rehearsing.rehearsal_of(load_profile("paper-core", [ON_STARTER]), tmp_path / "o"))

    # Each of 78 problems has a first program, a rewrite, three samples and one explanation.
    assert real_run(load_run(out)).writing_seconds == pytest.approx(78 * (5 * 3.072 + 3.072))
    text = summary(out)
    assert "GPU memory was 31.4 GB" in text and "up to 24 minutes to write" in text
    assert "Rehearsal. Every model had random weights" in text

    manifest = read_manifest(out)
    manifest.profile.models["codet5"] = ModelSpec(name="policy", device="cuda")
    training = rehearsing.rehearsal_of(load_profile("quick", [TRAINS_ALONE]), tmp_path / "t")
    manifest.profile.rehearsal.training_steps.update(training.rehearsal.training_steps)
    (folder := out / TRAINING / "codet5-ppo" / "seed-0").mkdir(parents=True)
    (folder / "summary.json").write_text('{"method": "codet5-ppo", "steps": 2, "seconds": 30}')
    (out / "manifest.json").write_text(manifest.model_dump_json())
    assert real_run(load_run(out)).training_seconds == 15 * 40
    (out / REHEARSAL).unlink()
    assert real_run(load_run(out)) is None


@pytest.mark.public_data
def test_a_rehearsal_gives_no_verdict_even_on_a_claim_that_needs_no_model(kit, tmp_path):
    out = kit.run(rehearsing.rehearsal_of(load_profile("replay"), tmp_path / "o"))
    assert {claim.verdict for claim in assessments(grade_run(load_run(out)))} == {"not_tested"}
