"""Tiny networks with random weights, of the kinds that need care, and how they reach a worker."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
import transformers
from PIL import Image
from tokenizers.pre_tokenizers import ByteLevel

from fastanchors_core import FastAnchorsError, HubClassifier, ImageClassifier, PromptedClassifier
from fastanchors_core.models.hub import best_device, device_on_worker
from fastanchors_core.models.image.encoder import ImageEncoder
from fastanchors_core.models.text.encoder import HubEncoder

# A token per byte, and no limit of its own.
TOKENIZER = transformers.GPT2Tokenizer(
    vocab={sign: number for number, sign in enumerate(sorted(ByteLevel.alphabet()))}, merges=[]
)
SMALL = {
    "vocab_size": len(TOKENIZER),
    "hidden_size": 16,
    "num_attention_heads": 2,
    "num_hidden_layers": 2,
    "initializer_range": 0.5,
}
CAUSAL = SMALL | {"intermediate_size": 16, "num_key_value_heads": 1, "head_dim": 8}
TEXTS = ["a wonderful film", "a dreadful film", "slow"]  # the first two share a batch
PICTURE = np.random.default_rng(0).integers(0, 256, (50, 60, 3), dtype=np.uint8)


def saved(auto_class, kind, folder, **settings):
    torch.manual_seed(0)
    network = auto_class.from_config(transformers.AutoConfig.for_model(kind, **settings))
    network.save_pretrained(folder)
    TOKENIZER.save_pretrained(folder)
    return network.eval()


def saved_classifier(folder, kind="roberta", **settings):
    return saved(transformers.AutoModelForSequenceClassification, kind, folder, **SMALL, **settings)


def saved_timm(folder):
    module = timm.create_model("test_resnet", num_classes=3)
    timm.models.save_for_hf(module, folder, safe_serialization=True)


@pytest.mark.parametrize(
    ("kind", "settings", "window"),
    [("roberta", {"max_position_embeddings": 34}, 32), ("xlnet", {"d_head": 8}, 512)],
)
def test_a_long_text_is_cut_to_what_the_network_reads(kind, settings, window, tmp_path):
    network, texts = saved_classifier(tmp_path, kind, **settings), [*TEXTS, "good " * 200]
    rows = [torch.tensor([TOKENIZER.encode(text)[:window]]) for text in texts]
    with torch.inference_mode():
        expected = torch.cat([network(row).logits for row in rows]).softmax(1).numpy()
    model = HubClassifier(tmp_path)
    assert model.predict_proba(texts) == pytest.approx(expected, abs=1e-4)
    assert model.seen_span(texts[-1]) == (0, window)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("llama", {}),
        ("lfm2", {"layer_types": ["conv", "full_attention"]}),
        ("qwen3_5_text", {"layer_types": ["linear_attention", "full_attention"]}),
    ],
)
def test_a_prompted_model_scores_digits_as_on_the_whole_prompt(kind, settings, tmp_path):
    network = saved(transformers.AutoModelForCausalLM, kind, tmp_path, **CAUSAL, **settings)
    rows = [torch.tensor([TOKENIZER.encode(f"Review: {text}\nStars: ")]) for text in TEXTS]
    with torch.inference_mode():
        scores = torch.cat([network(row).logits[:, -1, TOKENIZER.encode("01")] for row in rows])
    model = PromptedClassifier(tmp_path, labels=[0, 1], prompt="Review: {text}\nStars:")
    for _ in range(2):
        assert model.predict_proba(TEXTS) == pytest.approx(scores.softmax(1).numpy(), abs=1e-4)
    assert bool(model._prefix_cache) == (kind == "llama")
    with pytest.raises(FastAnchorsError, match="token of their own"):
        PromptedClassifier(tmp_path, labels=["1", "10"])


def test_a_timm_network_that_transformers_saved(tmp_path):
    config = transformers.TimmWrapperConfig(
        architecture="test_resnet",
        id2label=dict(enumerate("abc")),
        pretrained_cfg=timm.get_pretrained_cfg("test_resnet").to_dict(remove_source=True),
    )
    network = transformers.TimmWrapperForImageClassification(config).eval()
    network.save_pretrained(tmp_path)
    transform = timm.data.create_transform(**timm.data.resolve_data_config(config.pretrained_cfg))
    with torch.inference_mode():
        expected = network(transform(Image.fromarray(PICTURE))[None]).logits.softmax(1).numpy()
    model = ImageClassifier(tmp_path)
    assert model.classes_ == ["a", "b", "c"]
    assert model.predict_proba([PICTURE]) == pytest.approx(expected, abs=1e-4)


def test_a_worker_in_another_folder_finds_relative_ones(tmp_path, monkeypatch):
    saved_classifier(tmp_path / "words")
    saved_timm(tmp_path / "pictures")
    monkeypatch.chdir(tmp_path)
    text = HubClassifier("words"), HubEncoder("words")
    sent = pickle.dumps([*text, ImageClassifier("pictures"), ImageEncoder("pictures")])
    monkeypatch.chdir(tmp_path / "words")
    words, word_encoder, pictures, picture_encoder = pickle.loads(sent)
    assert len(words.predict(TEXTS)) == 3
    assert len(word_encoder.encode(["slow"], [[(0, 4)]])) == 1
    assert len(pictures.predict([PICTURE])) == len(picture_encoder.feature_maps([PICTURE])) == 1
    assert (word_encoder.name, picture_encoder.name) == ("words", "pictures")


def test_a_worker_without_the_clients_device_uses_its_own(tmp_path):
    saved_classifier(tmp_path / "words")
    saved_timm(tmp_path / "pictures")
    words, pictures = HubClassifier(tmp_path / "words"), ImageClassifier(tmp_path / "pictures")
    words._model = replace(words._model, device="cuda:99")
    pictures._settings = *pictures._settings[:-1], "cuda:99"
    words, pictures = pickle.loads(pickle.dumps((words, pictures)))
    assert words._model.device == pictures._device == best_device()


def test_a_worker_with_the_clients_device_keeps_it(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert [*map(device_on_worker, ["cpu", "cuda:1", "cuda:2"])] == ["cpu", "cuda:1", "cuda"]
