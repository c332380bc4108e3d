"""The Model page on the Adult demo, driven by Streamlit's AppTest."""

import pytest
import skops.io
from sklearn.tree import DecisionTreeClassifier
from visiting import errors_of, text_of, visit

pytestmark = pytest.mark.usefixtures("adult")


def test_a_cell_filters_the_findings_and_lists_rows_that_can_be_explained(adult):
    app = visit("model")
    said = adult.explainer.predict(adult.test.rows)
    missed = (adult.test.outcomes == ">50K") & (adult.test.outcomes != said)
    assert errors_of(app) == [] and "WHERE" in text_of(app, "fa-finding")
    next(one for one in app.button if one.key.endswith("cell-1-0")).click().run()
    assert app.dataframe[-1].value.index.tolist() == missed.index[missed].tolist()
    assert app.get("page_link")[-1].proto.query_string.endswith(f"row={missed.idxmax()}")
    next(one for one in app.button if one.key.endswith("cell-0-0")).click().run()
    assert text_of(app, "fa-finding") == ""


def test_an_uploaded_model_is_compared(adult):
    rows = adult.train.rows[["age"]]
    model = DecisionTreeClassifier(max_depth=1).fit(rows, 1 * (rows["age"] > 70))
    app = visit("model", about="What changed", second="Upload")
    app.file_uploader[0].set_value(("old.skops", skops.io.dumps(model), "")).run()
    assert errors_of(app) == []
    assert "age > 70" in text_of(app, "fa-finding") and "second old.skops" in text_of(app)
    model.fit(rows, 1 * (rows["age"] < 20))
    app.file_uploader[0].set_value(("new.skops", skops.io.dumps(model), "")).run()
    assert "second new.skops" in text_of(app)


def test_an_old_link_to_the_glance_arrives():
    app = visit("banks", view="Model at a glance", inspect="Adult: XGBoost")
    assert app.selectbox(key="subject").value == "Adult: XGBoost"
    assert errors_of(app) == [] and "Together they fit" in text_of(app)
