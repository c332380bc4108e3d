"""A visitor that speaks the browser's protocol but draws nothing.

Twenty browsers on the server's machine would measure the browsers.
"""

import html
import re
from contextlib import ExitStack
from typing import Any, Self
from urllib.parse import urlencode

import requests
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.sync.client import connect

_PATIENCE_SECONDS = 300
ANSWER = "fa-status"  # the class that a search's result brings to the page


class Visitor:
    """One tab. An action only starts a run of the page; `wait_for` and `finish` follow it."""

    def __init__(self, address: str) -> None:
        self._address = address
        stream = address.replace("http", "ws") + "/_stcore/stream"
        self._closing = ExitStack()
        self._socket = self._closing.enter_context(
            connect(stream, proxy=None, max_size=None, max_queue=None, ping_interval=None)
        )
        self.received = bytearray()  # all that the server ever sent to this tab
        self._elements: dict[tuple[int, ...], Any] = {}
        self._values: dict[str, WidgetState] = {}
        self._session = self._page = self._query = ""
        self._has_begun = self._has_ended = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the tab."""
        self._closing.close()

    def open(self, page: str, **query: object) -> Self:
        """Go to a page, in the same tab."""
        self._page, self._query, self._values = "", urlencode(query), {}
        return self._rerun(page_name=page)

    def set(self, label: str, value: str | float) -> Self:
        """Choose from a list, or type a number."""
        field: dict[str, Any] = {
            "string_value" if isinstance(value, str) else "double_value": value
        }
        state = WidgetState(id=self._widget(label).id, **field)
        self._values[state.id] = state
        return self._rerun()

    def click(self, label: str) -> Self:
        """Press a button."""
        return self._rerun(WidgetState(id=self._widget(label).id, trigger_value=True))

    def upload(self, name: str, content: bytes) -> Self:
        """Give a file to the page's first upload field, which must be empty."""
        fields = (one.file_uploader for _, one in sorted(self._elements.items()))
        state = WidgetState(id=next(field.id for field in fields if field.id))
        asking = BackMsg()
        asking.file_urls_request.session_id = self._session
        asking.file_urls_request.file_names.append(name)
        self._socket.send(asking.SerializeToString())
        while not (message := self._receive()).HasField("file_urls_response"):
            pass
        (urls,) = message.file_urls_response.file_urls
        with requests.Session() as web:
            web.trust_env = False
            web.get(f"{self._address}/_stcore/health")
            web.headers["X-Xsrftoken"] = str(web.cookies["_streamlit_xsrf"])
            web.put(
                self._address + urls.upload_url, files={name: (name, content)}
            ).raise_for_status()
        state.file_uploader_state_value.uploaded_file_info.add(
            name=name, size=len(content), file_id=urls.file_id, file_urls=urls
        )
        self._values[state.id] = state
        return self._rerun()

    def wait_for(self, markup: str) -> str:
        """The text of the first HTML block that holds this, as soon as there is one."""
        while True:
            for element in self._elements.values():
                if markup in (body := element.html.body) and not body.startswith("<style"):
                    return html.unescape(re.sub(r"<[^>]*>", "", body))
            if self._has_ended:
                raise LookupError(f"The page ended without {markup!r}. It says: {self.alerts}")
            self._receive()

    def wait_for_widget(self, label: str) -> Self:
        """Follow the run until it has drawn this one."""
        while not self._widgets(label) and not self._has_ended:
            self._receive()
        self._widget(label)
        return self

    def finish(self) -> Self:
        """Follow the run to its end."""
        while not self._has_ended:
            self._receive()
        return self

    @property
    def alerts(self) -> list[str]:
        """The errors, warnings and hints on the page."""
        return [one.alert.body for one in self._elements.values() if one.HasField("alert")]

    def _widgets(self, label: str) -> list[Any]:
        parts = (getattr(one, one.WhichOneof("type")) for one in self._elements.values())
        return [p for p in parts if getattr(p, "id", "") and getattr(p, "label", "") == label]

    def _widget(self, label: str) -> Any:
        if not (found := self._widgets(label)):
            raise LookupError(f"The page has no control {label!r}. It says: {self.alerts}")
        return found[0]

    def _rerun(self, *triggers: WidgetState, page_name: str = "") -> Self:
        message = BackMsg()
        state = message.rerun_script
        state.page_name, state.page_script_hash = page_name, self._page
        state.query_string = self._query
        state.widget_states.widgets.extend([*self._values.values(), *triggers])
        self._socket.send(message.SerializeToString())
        self._elements, self._has_begun, self._has_ended = {}, False, False
        return self

    def _receive(self) -> ForwardMsg:
        content = self._socket.recv(_PATIENCE_SECONDS)
        assert isinstance(content, bytes)
        self.received += content
        message: ForwardMsg = ForwardMsg.FromString(content)
        kind = message.WhichOneof("type")
        if kind == "new_session":  # it opens every run
            self._session = message.new_session.initialize.session_id
            self._elements, self._has_begun, self._has_ended = {}, True, False
        elif kind == "navigation":
            self._page = message.navigation.page_script_hash
        elif kind == "page_info_changed":
            self._query = message.page_info_changed.query_string
        elif kind == "delta" and self._has_begun and message.delta.HasField("new_element"):
            self._elements[tuple(message.metadata.delta_path)] = message.delta.new_element
            if message.delta.new_element.HasField("exception"):
                raise RuntimeError("The page crashed. The server's log has the traceback.")
        elif kind == "script_finished" and self._has_begun:
            self._has_ended = message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN
        return message
