"""Loading a hub model by name or folder, with failures in plain words."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.support.extras import require_extra
from fastanchors_core.support.threads import Shared

T = TypeVar("T")

_FALLBACK_WINDOW = 512
_MOST_PLACEHOLDERS = 2  # plain tokens of a tokenizer that has no vocabulary; DeBERTa-v2 has two
_MOST_PADDING = 1.2  # the longest row of a batch, over the shortest
# By name, since the hub client's HTTP library differs between its versions.
_NO_CONNECTION = ("ConnectError", "ConnectTimeout")
# Weights, settings and vocabularies. A trainer also leaves large files that are never read.
_MODEL_FILES = (".safetensors", ".json", ".txt", ".model", ".spm", ".codes", ".tiktoken")

_loaded: "Shared[HubModel]" = Shared()
_building = threading.Lock()  # transformers patches torch for the whole process while it loads


@dataclass(eq=False)
class HubModel:
    """A network in eval mode and its tokenizer. Users of the same one share it."""

    name: str
    version: str  # differs whenever the weights do
    auto_class: str
    device: str
    network: Any
    tokenizer: Any
    untrained: list[str]  # parameters that the files lacked, and that are therefore random
    # A fast tokenizer keeps its truncation settings as state, so threads must take turns.
    _tokenizing: threading.Lock = field(default_factory=threading.Lock)

    def __reduce__(self) -> tuple[Any, ...]:
        return _reload, (self.name, self.version, self.auto_class, self.device)

    @property
    def window(self) -> int:
        """The most tokens that it reads."""
        limits = [getattr(self.network.config, "max_position_embeddings", None)]
        positions = getattr(self.network.base_model, "embeddings", None)
        positions = getattr(positions, "position_embeddings", None)
        if (pad := getattr(positions, "padding_idx", None)) is not None and limits[0]:
            limits[0] -= pad + 1  # RoBERTa and its kin count positions from there
        limits.append(self.tokenizer.model_max_length)
        return min((n for n in limits if n and 0 < n < 10**7), default=_FALLBACK_WINDOW)

    def tokenize(self, texts: Sequence[str], **options: Any) -> Any:
        """The tokenizer's result. Half a surrogate pair, which it cannot take, becomes "?"."""
        clean = [text.encode(errors="replace").decode() for text in texts]
        with self._tokenizing:
            return self.tokenizer(clean, verbose=False, **options)

    def groups(
        self, rows: Sequence[Sequence[int]], tokens: int, pad: int | None = None
    ) -> Iterator[tuple[list[int], Any]]:
        """Rows of token ids as tensors of about so many tokens, with the rows' positions.

        Rows of about one length go together, filled up on the right with `pad`. Without one, only
        rows of the same length do.
        """
        import torch

        room = tokens * (1 if self.device == "cpu" else 8)
        parts: list[list[int]] = []
        for position in sorted(range(len(rows)), key=lambda position: len(rows[position])):
            length, shortest = len(rows[position]), len(rows[parts[-1][0]]) if parts else 0
            is_alike = length <= shortest * (1 if pad is None else _MOST_PADDING)
            if not parts or not is_alike or length * (len(parts[-1]) + 1) > room:
                parts.append([])
            parts[-1].append(position)
        for part in parts:
            width = len(rows[part[-1]])
            padded = [[*rows[p], *[pad] * (width - len(rows[p]))] for p in part]
            yield part, torch.tensor(padded, device=self.device)


def model_version(name: str) -> str:
    """A cached hub model's name and revision, or a folder's name and the hash of its files."""
    if not Path(name).is_dir():
        from huggingface_hub import hf_hub_download

        snapshot = Path(hf_hub_download(name, "config.json", local_files_only=True)).parent
        return f"{name}@{snapshot.name}"
    folder, summary = Path(name).resolve(), hashlib.sha256()
    for file in sorted(folder.iterdir()):
        if file.suffix in _MODEL_FILES and file.is_file():
            now = file.stat()
            stamp = now.st_ino, now.st_size, now.st_mtime_ns, now.st_ctime_ns
            summary.update(os.fsencode(file.name) + _file_hash(file, stamp))
    return f"{folder.name}@{summary.hexdigest()[:16]}"


@lru_cache(maxsize=256)
def _file_hash(file: Path, stamp: tuple[int, ...]) -> bytes:
    """`stamp` changes with the file, so that weights are read once for each time they are saved."""
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").digest()


def load_hub_model(name: Any, auto_class: str, device: str | None = None) -> HubModel:
    """Load with one of transformers' Auto classes. No code from the model's files is run."""
    if not isinstance(name, str | os.PathLike):
        raise FastAnchorsError(f"A model is named by a hub name or a folder, not by {brief(name)}.")
    require_extra("text", f"The model {name}")
    place, chosen = lasting_name(name), device or best_device()

    def attempt(local_files_only: bool) -> HubModel:
        if not local_files_only:
            _download(place)  # first, so that nobody else has to wait for it
        key = place, model_version(place), auto_class, chosen
        return _loaded.get(key, lambda: _load(*key, local_files_only))

    return local_copy_first(str(name), "this kind of transformers model", attempt)


def lasting_name(name: str | os.PathLike[str]) -> str:
    """A hub name, or a whole path, since a worker may run in another folder."""
    return str(Path(name).resolve() if Path(name).exists() else name)


def require_version(name: Any, found: str | None, expected: str | None) -> None:
    """Refuse weights other than those that an id, and so a certificate, stands for."""
    if found != expected:
        raise FastAnchorsError(f"{name} has changed since it was loaded. Load it again.")


def detach_from_files(name: str, network: Any) -> None:
    """transformers maps weights into memory, where overwriting a folder's file would alter them."""
    if Path(name).is_dir():
        for tensor in chain(network.parameters(), network.buffers()):
            tensor.data = tensor.data.clone()


def best_device() -> str:
    """CUDA or MPS where present."""
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def device_on_worker(wanted: str) -> str:
    """The client's device, unless this machine lacks it."""
    import torch

    kind, _, number = wanted.partition(":")
    if kind == "cuda" and torch.cuda.device_count() <= int(number or 0):
        return best_device()
    return best_device() if kind == "mps" and not torch.backends.mps.is_available() else wanted


_held_by_worker: list[HubModel] = []


def _reload(name: str, version: str, auto_class: str, device: str) -> HubModel:
    """A worker is sent the name, not the weights, and holds the model between its tasks."""
    require_extra("text", f"The model {name}")
    device = device_on_worker(device)
    for held in _held_by_worker:
        if (held.version, held.auto_class, held.device) == (version, auto_class, device):
            return held
    model = load_hub_model(name, auto_class, device)
    require_version(name, model.version, version)
    _held_by_worker[:] = [*_held_by_worker[-2:], model]
    return model


def _load(
    name: str, version: str, auto_class: str, device: str, local_files_only: bool
) -> HubModel:
    with _building:
        import torch
        import transformers

        network, report = getattr(transformers, auto_class).from_pretrained(
            name,
            dtype="auto" if device == "cuda" and "Causal" in auto_class else torch.float32,
            use_safetensors=True,
            output_loading_info=True,
            trust_remote_code=False,
            local_files_only=local_files_only,
        )
        tokenizer = _tokenizer(name, local_files_only)
        detach_from_files(name, network.to(device).eval())
    require_version(name, model_version(name), version)  # a trainer may be saving just now
    untrained = sorted(report["missing_keys"])
    return HubModel(name, version, auto_class, device, network, tokenizer, untrained)


def _tokenizer(name: str, local_files_only: bool) -> Any:
    """Where its files are missing, transformers silently makes one that knows no word."""
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(
        name, trust_remote_code=False, local_files_only=local_files_only
    )
    if len(tokenizer) - len(tokenizer.added_tokens_decoder) <= _MOST_PLACEHOLDERS:
        raise ValueError("it has no vocabulary; add one with tokenizer.save_pretrained")
    return tokenizer


def _download(name: str) -> None:
    """The weights come last, so that a download that breaks off is never taken for whole."""
    from huggingface_hub import errors, hf_hub_download

    try:
        hf_hub_download(name, "config.json")
    except errors.HFValidationError as error:
        raise OSError(str(error)) from error
    with _building:
        _tokenizer(name, local_files_only=False)
    with suppress(errors.EntryNotFoundError):  # transformers fetches a split model's files itself
        hf_hub_download(name, "model.safetensors")


def local_copy_first(name: str, kind: str, attempt: Callable[[bool], T]) -> T:
    """Load from local files only, and then with the hub."""
    # For a model without safetensors, transformers would ask an outside service to convert it.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "true"
    try:
        return attempt(True)
    except FastAnchorsError:
        raise
    except Exception as error:
        if Path(name).is_dir():
            raise _refusal(name, kind, error) from error
    try:
        _require_connection(name)
        return attempt(False)
    except FastAnchorsError:
        raise
    except Exception as error:
        raise _refusal(name, kind, error) from error


def _require_connection(name: str) -> None:
    """Try once. A download would retry for half a minute before it said that there is none."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    try:
        get_hf_file_metadata(hf_hub_url(name, "config.json"))
    except Exception as error:  # of any other fault, the download has more to say
        if type(error).__name__ in _NO_CONNECTION:
            raise ConnectionError(str(error) or "It does not answer.") from error


def _refusal(name: str, kind: str, error: Exception) -> FastAnchorsError:
    cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
    if Path(name).is_dir() or not isinstance(error, OSError):
        return FastAnchorsError(
            f"{name} cannot be loaded as {kind} with safetensors weights ({cause})"
        )
    return FastAnchorsError(
        f"The model {name!r} is no folder, is not cached here, and could not be downloaded from "
        "the Hugging Face hub. Check its name and your network, or download it elsewhere and give "
        f"its folder. The hub client said: {cause}"
    )
