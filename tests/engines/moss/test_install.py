import errno
import hashlib
import json
import os
import wave
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import onnx
import pytest

from tests.support import moss_graphs
from tests.support.installing import only_hub, serve_random
from tests.support.moss import OPTIONS, SMALL, Stage, install, write_published
from voicedesk.cancel import CancelToken
from voicedesk.cli import main
from voicedesk.engines import moss
from voicedesk.engines.moss import layout as files
from voicedesk.engines.moss.install import read_forms
from voicedesk.engines.moss.layout import Layout
from voicedesk.engines.moss.voice import LANGUAGES
from voicedesk.engines.protocols import VoiceOptions
from voicedesk.errors import VoicedeskError
from voicedesk.models.catalogue import MODELS
from voicedesk.runtime.backends import CPU

TEXT = "The weather is fine today."


def edit_json(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def edit_graph(path, change):
    model = onnx.load(path, load_external_data=False)
    change(model.graph)
    path.write_bytes(model.SerializeToString())


def replace_operator(old, new):
    def change(graph):
        next(node for node in graph.node if node.op_type == old).op_type = new

    return change


def seconds_spoken(folder):
    utterance = moss.load(folder, OPTIONS).open(VoiceOptions(), CancelToken())
    return sum(chunk.duration_s for chunk in utterance.speak(TEXT))


def bits(folder):
    return {name: form.bits if form.rebuilt else None for name, form in read_forms(folder).items()}


def test_every_part_is_rebuilt_and_only_the_encoder_is_kept(installed):
    assert bits(installed) == {"backbone": 8, "frames": 8, "codec": 32}
    assert [path.name for path in installed.glob("*.onnx")] == [files.ENCODER]
    assert list(Layout(installed).voices) == OPTIONS["speakers"]


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
@pytest.mark.parametrize("another_disk", [False, True])
def test_weights_that_are_linked_from_a_cache_are_rebuilt_too(
    published, installed, source, tmp_path, monkeypatch, another_disk
):
    for path in list(source.glob("*.data")):
        path.unlink()
        path.symlink_to(published / path.name)
    if another_disk:
        monkeypatch.setattr(Path, "hardlink_to", Mock(side_effect=OSError(errno.EXDEV, "")))
    folder = install(source, tmp_path / "installed")
    assert bits(folder) == {"backbone": 8, "frames": 8, "codec": 32}
    assert {path.name for path in folder.iterdir()} == {path.name for path in installed.iterdir()}
    assert not any(path.is_symlink() for path in folder.iterdir())


def test_sizes_come_from_the_files(tmp_path):
    stages = Stage(8, 24, 1, 12), Stage(12, 16, 2, 20), Stage(8, 480, 1, 30)
    sizes = replace(SMALL, width=96, heads=6, layers=1, codebooks=3, codes=40, latent=(16, 32), stages=stages)
    folder = install(write_published(tmp_path / "source", sizes), tmp_path / "installed")
    assert bits(folder) == {"backbone": 8, "frames": 8, "codec": 32}
    assert seconds_spoken(folder) > 0


@pytest.mark.parametrize(
    ("part", "file", "change"),
    [
        ("backbone", files.STEP, replace_operator("Tanh", "Sigmoid")),
        ("frames", files.FRAME_LOGITS, replace_operator("Sin", "Cos")),
        ("codec", files.CODEC_STEP, replace_operator("Erf", "Tanh")),
    ],
)
def test_a_part_that_computes_otherwise_stays_as_published(source, tmp_path, caplog, part, file, change):
    edit_graph(source / file, change)
    (folder := tmp_path / "installed").mkdir()
    (notice,) = moss.build(source, folder, OPTIONS, lambda done: None)
    assert f"its {part} as published" in notice
    assert bits(folder) == {"backbone": 8, "frames": 8, "codec": 32} | {part: None}
    assert not (folder / part).exists()
    assert seconds_spoken(folder) > 0
    assert notice in caplog.text
    run = moss.trial_workload(folder, OPTIONS, CPU)
    assert np.array_equal(run(), run())


def test_a_part_of_another_structure_stays_as_published_and_names_the_tensor(source, tmp_path):
    edit_json(source / files.GENERATOR_META, lambda meta: meta["model_config"].update(local_heads=4))
    form = read_forms(install(source, tmp_path / "installed"))["frames"]
    assert not form.rebuilt
    assert f"in {files.FRAME_LOGITS} has shape (512, 64) where (512, 128) was due" in form.shortfall


def test_a_graph_that_samples_otherwise_than_described_is_kept(source, tmp_path):
    constants = moss_graphs.SAMPLING | {"audio_temperature": 0.5}
    edit_json(
        source / files.GENERATOR_META,
        lambda meta: meta["onnx"].update(fixed_sampled_frame_constants=constants),
    )
    assert "does not sample as" in read_forms(install(source, tmp_path / "installed"))["frames"].shortfall


def test_a_part_that_quantisation_spoils_stays_in_float(source, tmp_path, caplog):
    folder = install(source, tmp_path / "installed", OPTIONS | {"bits": 4})
    assert bits(folder) == {"backbone": 32, "frames": 32, "codec": 32}
    assert seconds_spoken(folder) > 0
    assert "its backbone unquantised" in caplog.text


def truncate(path):
    path.write_bytes(path.read_bytes()[:-100])


def drop_an_input(path):
    edit_graph(path, lambda graph: graph.input.pop(2))


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        (
            files.MANIFEST,
            lambda path: edit_json(path, lambda d: d.update(format_version=7)),
            "is of version 7",
        ),
        (
            files.MANIFEST,
            lambda path: edit_json(path, lambda d: d["builtin_voices"].pop(2)),
            "has no voice Ava",
        ),
        (
            files.CODEC_META,
            lambda path: edit_json(path, lambda d: d.pop("codec_config")),
            "lacks 'codec_config'",
        ),
        (files.GENERATOR_META, truncate, "is damaged"),
        (files.SAMPLED_FRAME, drop_an_input, "differs from its description in assistant_random_u"),
        (files.STEP, truncate, "is not an ONNX graph"),
        ("moss_tts_global_shared.data", truncate, r"lacks the tensor \w+"),
        ("tokenizer.model", truncate, "is not a SentencePiece model"),
    ],
)
def test_bad_files_are_refused_by_name(source, tmp_path, file, damage, message):
    damage(source / file)
    with pytest.raises(VoicedeskError, match=f"{file} {message}"):
        install(source, tmp_path / "installed")


def test_it_installs_from_two_repositories_and_speaks(published, monkeypatch, tmp_path):
    monkeypatch.setenv("VOICEDESK_HOME", str(tmp_path / "home"))
    with only_hub(monkeypatch, tmp_path) as hub:
        model = serve_random(hub, "moss-nano", published, monkeypatch)
        assert main(["models", "install", model.id, "--yes"]) == 0
        assert len({each.path.partition("/resolve/")[0] for each in hub.requests if "MOSS" in each.path}) == 2
        assert (
            main(["say", TEXT, "--tts", model.id, "--backend", "cpu", "--out", str(tmp_path / "said.wav")])
            == 0
        )
    with wave.open(str(tmp_path / "said.wav")) as said:
        assert np.frombuffer(said.readframes(said.getnframes()), np.int16).std() > 300


def test_the_catalogue_lists_the_files_that_are_read_and_the_languages(published):
    model = MODELS["moss-nano"]
    assert {file.name for file in model.files} == {path.name for path in published.iterdir()}
    assert list(model.languages) == LANGUAGES


def test_every_published_input_and_output_is_accounted_for(real_files):
    generator, codec = (
        json.loads((real_files / name).read_bytes()) for name in (files.GENERATOR_META, files.CODEC_META)
    )
    signatures = Layout(real_files).signatures
    graphs = [
        (
            generator,
            {
                "prefill": files.PREFILL,
                "decode": files.STEP,
                "local_fixed_sampled_frame": files.SAMPLED_FRAME,
            },
        ),
        (codec, {"encode": files.ENCODER, "decode_step": files.CODEC_STEP}),
    ]
    unused = set()
    for meta, used in graphs:
        assert set(used.values()) <= set(meta["files"].values())
        for key in (key for key in meta["onnx"] if key.endswith("_names")):
            graph, side, _ = key.rsplit("_", 2)
            if graph in used:
                assert meta["onnx"][key] == signatures[used[graph]][side == "output"]
            else:
                unused.add(graph)
    assert unused == {
        "local_cached",  # one pass at a time, for other settings of the sampler
        "decode",  # the codec's whole-clip form, whose memory grows with the square of the length
    }


def test_the_published_prompt_state_and_voices(real_files):
    layout = Layout(real_files)
    rows = np.vstack(
        [layout.voice_rows(layout.voices["Ava"]), layout.request_rows([7026, 10364, 1177, 11449])]
    )
    digest = hashlib.sha256(rows.astype("<i4").tobytes()).hexdigest()
    assert digest == "fcd94d31096933be078a115cc87589b8ffeb7a16bdc4b81280d0b735ae3d5c0a"
    assert [(stage.layers, stage.window) for stage in layout.stages] == [
        (4, 500),
        (2, 800),
        (2, 1200),
        (4, 1600),
    ]
    speakers = MODELS["moss-nano"].speakers
    assert speakers[0] == "Ava"
    assert set(speakers) <= set(layout.voices) - {"Trump", "Xiaoyu"}
