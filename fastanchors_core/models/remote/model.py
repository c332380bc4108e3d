"""A scoring service as a model."""

import json
import os
import re
from copy import copy
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import numpy as np
import pandas as pd

from fastanchors_core.errors import FastAnchorsError, ModelDownError, brief
from fastanchors_core.models.patience import patiently
from fastanchors_core.models.remote import protocols
from fastanchors_core.models.remote.redacting import Secrets
from fastanchors_core.search.scheduler import note_repeat
from fastanchors_core.settings import checked_count, checked_seconds
from fastanchors_core.support.frames import as_pandas
from fastanchors_core.types import Json

if TYPE_CHECKING:
    import requests

HEADERS_VARIABLE = "FASTANCHORS_HEADERS"
TIMEOUT = 60.0
_ADDRESS = re.compile(r"(?i)https?://")
_INFERENCE_PATH = re.compile(r"(.*/v2/models/([^/]+)(?:/versions/[^/]+)?)(?:/infer)?")
_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):[ \t]*([ -~]*)", re.ASCII)
_MOST_VALUES = 2_000_000  # in a request, which matters for wide tables and pictures
_NOT_THE_INPUT = (401, 403, 404, 405, 407)
_TOO_LARGE, _UNREADABLE = 413, (400, 422)


def is_address(given: object) -> bool:
    """Whether a model is named by a URL."""
    return isinstance(given, str) and bool(_ADDRESS.match(given))


class _ServiceError(FastAnchorsError):
    """With what `patiently` reads, and without the request, which holds the headers."""

    def __init__(self, message: str, status: int = 503, retry_after: str = "") -> None:
        super().__init__(message)
        self.status, self.headers = status, {"Retry-After": retry_after}


class HttpModel:
    """A model behind MLflow's /invocations, or the Open Inference Protocol's /v2/models/NAME.

    A request has at most `rows_per_request` inputs, and is repeated if it fails or takes over
    `timeout` seconds. Its headers come from the environment variable FASTANCHORS_HEADERS, one
    "Name: value" per line. They are read for each request, and never stored.
    """

    usual_reference_rows = 5000  # each may cost money

    def __init__(self, url: str, *, timeout: float = TIMEOUT, rows_per_request: int = 1000) -> None:
        try:
            parts = urlsplit(url if is_address(url) else "")
            host, _ = parts.hostname, parts.port
        except ValueError:
            host = None
        # An address may hold a key, so no message repeats it.
        if not host:
            raise FastAnchorsError("The address must look like http://host:5000/invocations.")
        if parts.username is not None:
            raise FastAnchorsError(f"Give a password in {HEADERS_VARIABLE}, not in the address.")
        path = parts.path.rstrip("/") or "/invocations"
        inference = _INFERENCE_PATH.fullmatch(path)
        if not inference and not path.endswith("/invocations"):
            raise FastAnchorsError(
                "The address must end in /invocations, for MLflow, or in /v2/models/NAME, for the "
                "Open Inference Protocol."
            )
        self._url = parts._replace(path=f"{inference[1]}/infer" if inference else path).geturl()
        self._metadata_url = inference and parts._replace(path=inference[1]).geturl()
        self.__name__ = f"the service {inference[2]}" if inference else "an MLflow service"
        self._timeout = checked_seconds(timeout)
        self._rows = checked_count("rows_per_request", rows_per_request, 1)
        self._reads_nan: bool | None = None  # until a request with a gap is answered
        _headers()  # a mistake there shows now

    def __repr__(self) -> str:
        return f"<HttpModel: {self.__name__}>"

    def _with_timeout(self, seconds: float) -> "HttpModel":
        other = copy(self)
        other._timeout = seconds
        return other

    @cached_property
    def _declared(self) -> list[Json]:
        """The inputs that an Open Inference model says it takes."""
        if self._metadata_url is None:
            return []
        body = patiently(partial(self._exchange, self._metadata_url), self._timeout, None)
        inputs = body.get("inputs") or [] if isinstance(body, dict) else None
        if not isinstance(inputs, list) or not all(
            isinstance(one, dict) and "name" in one for one in inputs
        ):
            raise FastAnchorsError("The service's description of its model lists no inputs.")
        return inputs

    @property
    def feature_names_in_(self) -> list[str] | None:
        """Its columns, if it names them."""
        declared = self._declared
        return [one["name"] for one in declared] if protocols.takes_columns(declared) else None

    def predict(self, batch: Any) -> Any:
        """The service's answers for a table's rows, texts or pictures."""
        batch = as_pandas(batch)
        width = 1 if isinstance(batch, list) else int(np.prod(batch.shape[1:]))
        size = max(1, min(self._rows, _MOST_VALUES // width))
        ask = partial(self._answers, self._declared)
        parts: list[Any] = []
        start, most = 0, self._rows
        while start < len(batch):
            part = batch[start : start + size]
            try:
                parts.append(patiently(ask, self._timeout, part))
                start += len(part)
            except _ServiceError as error:
                if error.status != _TOO_LARGE or len(part) == 1:
                    raise
                note_repeat(len(part))
                most = size = (len(part) + 1) // 2
        self._rows = most  # not before, as one input that is too large says nothing of the others
        if parts and isinstance(parts[0], pd.DataFrame):
            return pd.concat(parts, ignore_index=True)
        return list(chain(*parts))

    def _answers(self, declared: list[Json], batch: Any) -> Any:
        if self._metadata_url is None:
            body, read = self._invoke(batch), protocols.mlflow_answers
        else:
            body = self._exchange(self._url, protocols.inference_request(batch, declared))
            read = protocols.inference_answers
        secrets = self._secrets()
        try:
            answers = protocols.read_answers(read, body, len(batch))
        except FastAnchorsError as error:
            error.args = (secrets.out_of_text(str(error)),)
            raise
        if secrets.were_in(answers):
            raise ModelDownError(
                f"The service's labels quote a key from {HEADERS_VARIABLE} or the address, so they "
                f"are no classes: {secrets.out_of_text(brief(body, 300))}"
            )
        return answers

    def _invoke(self, batch: Any) -> Any:
        """NaN keeps a column's dtype on MLflow's own server, but strict parsers take only null."""

        def ask(as_nan: bool) -> Any:
            request = protocols.mlflow_request(batch, np.nan if as_nan else None)
            return self._exchange(self._url, request)

        if self._reads_nan is not None or not protocols.has_gaps(batch):
            return ask(self._reads_nan is not False)
        try:
            body, self._reads_nan = ask(True), True
        except _ServiceError as error:
            if error.status not in _UNREADABLE:
                raise
            note_repeat(len(batch))
            body, self._reads_nan = ask(False), False
        return body

    def _exchange(self, url: str, request: Json | None) -> Any:
        """Errors are raised outside `except`, so that none drags the request's headers along."""
        response = self._send(url, request)
        if isinstance(response, str):
            raise _ServiceError(response)
        if response.status_code == 200:
            try:
                return self._secrets().out_of_json(json.loads(response.content))
            except ValueError:
                pass
        status, said = response.status_code, self._secrets().out_of_text(response.text)[:300]
        if status == 200:
            raise FastAnchorsError(f"The service's answer is no JSON: {said!r}")
        message = f"The service answered {status}: {said!r}"
        if 300 <= status < 400:  # following it would hand the headers to another host
            raise ModelDownError(f"The service redirects ({status}). Give its final address.")
        if status in _NOT_THE_INPUT:
            raise ModelDownError(f"{message}. Check the address, and {HEADERS_VARIABLE}.")
        raise _ServiceError(message, status, response.headers.get("Retry-After", ""))

    def _send(self, url: str, request: Json | None) -> "requests.Response | str":
        """The response, or why there is none."""
        import requests

        headers = {"Content-Type": "application/json"} | _headers()
        content = request and json.dumps(request, default=protocols.as_json_value).encode()
        try:
            with requests.Session() as session:
                return session.request(
                    "POST" if content else "GET",
                    url,
                    data=content,
                    headers=headers,
                    # Or else an entry in .netrc would replace the user's Authorization.
                    auth=lambda prepared: prepared,
                    timeout=self._timeout,
                    allow_redirects=False,
                )
        except requests.RequestException as error:
            return f"There is no connection to the service: {_first_cause(error)}."

    def _secrets(self) -> Secrets:
        return Secrets(_headers(), urlsplit(self._url).query)


def _headers() -> dict[str, str]:
    lines = filter(None, map(str.strip, os.environ.get(HEADERS_VARIABLE, "").splitlines()))
    headers = {}
    for number, line in enumerate(lines, start=1):
        if not (header := _HEADER.fullmatch(line)):
            raise ModelDownError(
                f"Line {number} of {HEADERS_VARIABLE} must look like 'Authorization: Bearer KEY', "
                "in ASCII."
            )
        headers[header[1]] = header[2]
    return headers


def _first_cause(error: BaseException) -> str:
    """The socket's own complaint. The layers above it add the address."""
    while (cause := error.__cause__ or error.__context__) is not None:
        error = cause
    return getattr(error, "strerror", None) or type(error).__name__
