"""Tiny random transformers models, against the answers of transformers itself."""

import json
import os
import pickle
import shutil

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from torchvision import transforms

from fastanchors_core import (
    FastAnchorsError,
    HubClassifier,
    ImageClassifier,
    PromptedClassifier,
    TextExplainer,
)
from fastanchors_core.cli.main import main
from fastanchors_core.models import hub

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"abcdefgh.:", "yes", "no"]
# They share a batch, in which the first is padded.
TEXTS = ["a b c d e f g h", "h g f e d c b a a"]
PICTURE = Image.fromarray(np.random.default_rng(0).integers(256, size=(20, 20, 3), dtype=np.uint8))
TINY = {
    "vocab_size": len(WORDS) + 1,
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "initializer_range": 0.5,
    "pad_token_id": 0,
}
MULTI_LABEL = {"problem_type": "multi_label_classification", "id2label": {0: "rude", 1: "toxic"}}


def saved(folder, kind, config, seed=0, **tokenizing):
    torch.manual_seed(seed)
    getattr(transformers, f"AutoModelFor{kind}").from_config(config).save_pretrained(folder)
    if kind == "ImageClassification":
        size = {"height": 16, "width": 16}
        transformers.ViTImageProcessor(size=size).save_pretrained(folder)
    else:
        vocabulary = {word: number for number, word in enumerate(WORDS)}
        tokenizer = transformers.BertTokenizer(vocabulary, **tokenizing)
        tokenizer.add_tokens(["[ENTITY]"], special_tokens=True)
        tokenizer.save_pretrained(folder)
    return str(folder)


def bert(folder, seed=0, **settings):
    config = transformers.BertConfig(**TINY, **settings)
    return saved(folder, "SequenceClassification", config, seed)


def vit(folder, seed=0, **settings):
    config = transformers.ViTConfig(**TINY, image_size=16, patch_size=8, **settings)
    return saved(folder, "ImageClassification", config, seed)


def pipeline_scores(folder, x):
    task = "text-classification" if isinstance(x, str) else "image-classification"
    return {a["label"]: a["score"] for a in transformers.pipeline(task, folder)(x, top_k=9)}


both_kinds = pytest.mark.parametrize(
    ("save", "load", "x"),
    [(bert, HubClassifier, TEXTS[0]), (vit, ImageClassifier, PICTURE)],
    ids=["text", "picture"],
)


@both_kinds
@pytest.mark.parametrize("head", [MULTI_LABEL, {"id2label": {0: "toxic"}}], ids=["two", "one"])
def test_a_picked_output_scores_as_in_the_pipeline(save, load, x, head, tmp_path):
    folder = save(tmp_path, **head)
    ids = set()
    for label, score in pipeline_scores(folder, x).items():
        model = load(folder, output=label)
        assert model.predict_proba([x])[0] == pytest.approx([1 - score, score], abs=1e-4)
        assert model.predict([x])[0] == (label if score > 0.5 else f"not {label}")
        assert pickle.loads(pickle.dumps(model)).classes_ == [f"not {label}", label]
        ids.add(model.model_id)
    assert len(ids) == len(head["id2label"])


@both_kinds
@pytest.mark.parametrize(
    ("head", "output", "message"),
    [
        (MULTI_LABEL, None, "Pick one of 'rude', 'toxic'"),
        (MULTI_LABEL, "kind", "has no 'kind'"),
        ({}, "LABEL_0", "no output to pick"),
        ({"problem_type": "regression"}, None, "regression head.*threshold"),
    ],
)
def test_a_head_is_never_read_as_another_kind(save, load, x, head, output, message, tmp_path):
    with pytest.raises(FastAnchorsError, match=message):
        load(save(tmp_path, **head), output=output)


@both_kinds
def test_the_command_picks_an_output(save, load, x, tmp_path, capsys):
    folder = save(tmp_path / "model", **MULTI_LABEL)
    PICTURE.save(file := tmp_path / "x.png")
    given = ["--text", x] if isinstance(x, str) else ["--image", str(file), "--segments", "4"]
    command = ["explain", *given, "--model", folder, "--json", "--max-samples", "20"]
    assert main(command) != 0
    assert "--model-output" in capsys.readouterr().err
    main([*command, "--model-output", "toxic"])
    expected = "toxic" if pipeline_scores(folder, x)["toxic"] > 0.5 else "not toxic"
    assert json.loads(capsys.readouterr().out)["label"] == expected


def test_labels_with_commas_stay_whole(tmp_path):
    labels = ["Tomato, healthy", "Tomato, blight"]
    assert ImageClassifier(vit(tmp_path, id2label=dict(enumerate(labels)))).classes_ == labels


@both_kinds
def test_a_folder_saved_again_is_a_new_model(save, load, x, tmp_path, monkeypatch):
    monkeypatch.setattr(hub, "_held_by_worker", [])
    folder = save(tmp_path / "model")
    old = load(folder)
    before, sent = old.predict_proba([x]), pickle.dumps(old)
    assert load(shutil.copytree(folder, tmp_path / "copy" / "model")).model_id == old.model_id
    # In place and with the old time, as `cp -p` or an archive may leave it.
    weights = tmp_path / "model" / "model.safetensors"
    was = weights.stat()
    shutil.copyfile(f"{save(tmp_path / 'retrained', seed=1)}/{weights.name}", weights)
    os.utime(weights, ns=(was.st_atime_ns, was.st_mtime_ns))
    new = load(folder)
    assert new.model_id != old.model_id
    expected = pipeline_scores(folder, x)["LABEL_1"]
    assert new.predict_proba([x])[0, 1] == pytest.approx(expected, abs=1e-4)
    assert before[0, 1] != pytest.approx(expected, abs=1e-3)
    assert old.predict_proba([x]) == pytest.approx(before)
    with pytest.raises(FastAnchorsError, match="has changed since it was loaded"):
        pickle.loads(sent)


def test_a_models_own_special_tokens_are_never_hidden(tmp_path):
    model = HubClassifier(bert(tmp_path))
    for given in (model, model.predict):
        assert [w.word for w in TextExplainer(given).words("a [ENTITY] [b]")] == ["a", "b"]


def test_the_note_names_the_end_that_is_cut_off(tmp_path):
    config, options = transformers.BertConfig(**TINY), {"model_max_length": 8}
    folder = saved(tmp_path, "SequenceClassification", config, truncation_side="left", **options)
    model = HubClassifier(folder)
    assert model.predict_proba(TEXTS[:1]) == pytest.approx(model.predict_proba(["c d e f g h"]))
    (note, *_) = TextExplainer(model).explain(TEXTS[0], max_samples=1).notes
    assert 'never saw the first 2 of 8 words, up to "b" at character 2.' in note


@pytest.mark.parametrize("kind", ["Bert", "ConvBert"])
def test_an_answer_does_not_depend_on_its_batch(kind, tmp_path):
    config = getattr(transformers, f"{kind}Config")(**TINY)
    folder = saved(tmp_path, "SequenceClassification", config)
    expected = [pipeline_scores(folder, text)["LABEL_1"] for text in TEXTS]
    assert HubClassifier(folder).predict_proba(TEXTS)[:, 1] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("kind", "scaling"),
    [
        ("Granite", {"logits_scaling": 8.0}),
        ("Cohere", {"logit_scale": 0.0625}),
        ("Gemma2", {"final_logit_softcapping": 0.5, "head_dim": 8}),
    ],
)
def test_a_prompted_model_scales_its_own_logits(kind, scaling, tmp_path):
    tokens = {"bos_token_id": 2, "eos_token_id": 3, "num_key_value_heads": 2}
    config = getattr(transformers, f"{kind}Config")(**TINY, **tokens, **scaling)
    folder = saved(tmp_path, "CausalLM", config)
    model = PromptedClassifier(folder, labels=["no", "yes"], prompt="a : {text} :")
    network = transformers.AutoModelForCausalLM.from_pretrained(folder)
    labels = [WORDS.index("no"), WORDS.index("yes")]
    for text, ours in zip(TEXTS, model.predict_proba(TEXTS), strict=True):
        row = [WORDS.index(word) for word in f"[CLS] a : [SEP] {text} :".split()]
        theirs = network(torch.tensor([row])).logits[0, -1, labels].softmax(0)
        assert ours == pytest.approx(theirs.tolist(), abs=1e-4)


def test_a_module_gets_its_own_transform_or_is_refused():
    torch.manual_seed(0)
    layers = torch.nn.AdaptiveAvgPool2d(2), torch.nn.Flatten(), torch.nn.Linear(12, 3)
    module = torch.nn.Sequential(*layers)
    with pytest.raises(FastAnchorsError, match="transform=Compose"):
        ImageClassifier(module)
    with pytest.raises(FastAnchorsError, match="must make a tensor"):
        ImageClassifier(module, transform=transforms.Resize(8))
    steps = transforms.Resize((8, 8)), transforms.ToTensor(), transforms.Normalize(0.2, 0.1)
    transform = transforms.Compose(steps)
    model = pickle.loads(pickle.dumps(ImageClassifier(module, transform=transform)))
    expected = module(transform(PICTURE)[None]).softmax(1).detach().numpy()
    assert model.predict_proba([PICTURE]) == pytest.approx(expected, abs=1e-4)
