"""Opening pages with Streamlit's AppTest, and reading them."""

import html
import re

from streamlit.testing.v1 import AppTest

from fastanchors_core.support.files import APP_ROOT


def visit(page, **query):
    app = AppTest.from_file(APP_ROOT / "app.py", default_timeout=300)
    app.query_params.update(query)
    return app.switch_page(f"pages/{page}.py").run()


def text_of(app, containing=""):
    blocks = [element.proto.body for element in app.get("html")]
    markup = " ".join(b for b in blocks if containing in b and not b.startswith("<style"))
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


def _shown(element):
    return html.unescape(re.sub(r"<[^>]*>", "", element.proto.body))


def errors_of(app):
    assert not app.exception
    # A plain string that is joined to markup gets escaped, and shows as source.
    assert not re.search('<style>|class="fa-', "".join(map(_shown, app.get("html"))))
    return [re.sub(r"[\\\u2060]", "", error.value) for error in app.error]


def open_part(app, part):
    return app.segmented_control("part").set_value(part).run()


def python_lines(app):
    """The export's first code. The page is left on the part that was open."""
    part = app.segmented_control("part").value
    code = open_part(app, "Export").code[0].value
    open_part(app, part)
    return code


def finish_jobs(app):
    for job in (jobs := app.session_state["kept-results"]["jobs"].values()):
        job.task.wait(300)
    return app.run() if any(job.is_running for job in jobs) else app
