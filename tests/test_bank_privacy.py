"""A bank holds no more of the user's data than it needs."""

import io
import zipfile
from pathlib import Path

import numpy as np
from planted import approve, loans

from fastanchors_core import RuleBank, TabularExplainer, TextExplainer
from fastanchors_core.bank.file_format import write_bank
from fastanchors_core.cli.main import main


def found_in(bank, secrets):
    """The secrets that any member of the bank's file has, as JSON or NumPy would write them."""
    write_bank(bank, file := io.BytesIO())
    with zipfile.ZipFile(file) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    return {one for one in secrets if one.encode() in content or one.encode("utf-32-le") in content}


def test_a_text_bank_keeps_only_its_prototypes_and_shared_words():
    names = [f"name{number}x" for number in range(60)]
    texts = [f"patient {name} felt {('good', 'bad')[n % 2]}" for n, name in enumerate(names)]
    bank = TextExplainer(lambda some: ["good" in text for text in some]).pretrain(texts, n=2)
    assert len(found_in(bank, names)) == 2
    assert bank.arrays["words"].tolist() == ["bad", "felt", "good", "patient"]
    assert "2 of your texts, and 4 words that at least" in repr(bank)


def test_a_table_bank_keeps_no_id_and_no_row_but_its_prototypes():
    rows = loans(800)
    rows = rows.assign(email=[f"p{n}@mail.test" for n in rows.index], debt=rows.index + 1000.123456)
    explainer = TabularExplainer(approve, rows, model_id="approve")
    bank = explainer.pretrain(n=5)
    for one in (bank, explainer.refresh(bank), explainer.repair(bank, drop=[0], add=rows[:1])):
        assert not found_in(one, rows["email"])
        assert len(found_in(one, [f"{debt:.6f}," for debt in rows["debt"]])) <= len(one)
        assert np.mean([r.reused for r in explainer.explain_many(rows[:30], one)]) > 0.5


def test_building_says_what_the_file_holds(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = loans(300).assign(note=lambda rows: [f"secret{n % 9}" for n in rows.index])
    rows.to_csv("rows.csv", index=False)
    (tmp_path / "columns.csv").write_text("column,type\nnote,id\n")
    line = "bank build --data rows.csv --columns columns.csv --model planted:approve --n 3"
    assert main([*line.split(), "--jobs", "1", "--out", "a.bank"]) == 0
    assert "It holds 3 of your rows, without the columns 'note'." in capsys.readouterr().out
    assert not found_in(RuleBank.load("a.bank"), ["secret"])


def test_a_refresh_takes_the_other_rows_out_of_a_bank_of_format_1(explainer):
    old = RuleBank.load(Path(__file__).parent / "banks" / "format-1-tabular.bank")
    for bank, has_others in [(old, True), (explainer.refresh(old), False)]:
        own = [None, *(prototype.record for prototype in bank.prototypes)]
        assert any(rule.record not in own for rule in bank.rules) == has_others


def test_no_rule_gives_away_a_name_and_no_row_an_address_that_recurs():
    rows = loans(600)
    rows = rows.assign(
        name=[f"n{n % 200}x" for n in rows.index], mail=[f"m{n % 60}@" for n in rows.index]
    )
    favoured = rows["name"][:80]
    bank = TabularExplainer(lambda some: some["name"].isin(favoured), rows).pretrain(n=4)
    assert not found_in(bank, [*rows["name"], *rows["mail"]])
