import pytest
from django.core.exceptions import ValidationError

from jobs.models import Target
from operations.target_import import export_targets, import_targets
from operations.targets import save_target

CLEAN = "path,city,rack_unit\nhosts.db01,Zürich,007\nhosts.db02,,12\n"


def stored():
    return dict(Target.objects.values_list("path", "attributes"))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").replace(",", ";").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        'Our hosts\n\ncity, Target Path, rack unit,\n"Zürich", hosts.db01 ,007,\n,,,\n,hosts.db02,12'.encode(),
        (CLEAN + CLEAN).encode(),
    ],
)
def test_every_spelling_of_a_file_gives_the_same_targets(owner, content):
    import_targets(owner, content)
    assert stored() == {"hosts.db01": {"city": "Zürich", "rack_unit": "007"}, "hosts.db02": {"rack_unit": "12"}}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN + "hosts..db03", "Line 4: .*words joined by dots"),
        (CLEAN + "hosts.db01,Bern,007", "Line 4: .*also on line 2"),
        (CLEAN + "hosts.db03,Paris, Nord,1", "Line 4: “1” is in a column that has no name"),
        (CLEAN + ",Bern", "Line 4: The path is missing"),
        (CLEAN + "Total,,19", "Line 4: “Total” looks like a spreadsheet's sum"),
        ("path,port,PORT\nhosts.db01,1,2", "Line 1: two columns"),
        ("hosts.db01,Zürich", "No header"),
        pytest.param("path\n" + "hosts.db01\n" * 5001, "limit of 5,000 rows", id="too many rows"),
    ],
)
def test_one_fault_names_its_line_and_nothing_is_imported(owner, content, words):
    with pytest.raises(ValidationError, match=words):
        import_targets(owner, content.encode())
    assert stored() == {}


def test_an_import_updates_only_the_columns_that_it_has(owner):
    save_target(owner, None, {"path": "hosts.db02", "attributes": {"City": "Bern", "rack_unit": 12, "port": 22}})
    done = import_targets(owner, CLEAN.encode())
    assert (len(done.created), len(done.changed)) == (1, 1)
    assert stored()["hosts.db02"] == {"rack_unit": 12, "port": 22}


def test_an_export_holds_no_formula_and_imports_as_no_change(owner):
    attributes = {"note": '=SUM(1, "2")', "lines": "a\nb", "port": 5432}
    save_target(owner, None, {"path": "shops.北京", "attributes": attributes})
    save_target(owner, None, {"path": "shops.bare"})
    content = export_targets(Target.objects.all())
    assert b"\"'=SUM" in content
    assert import_targets(owner, content).unchanged == 2


@pytest.mark.parametrize(("path", "words"), [("hosts", "may not edit it"), ("hosts.mine", "Adding below hosts")])
def test_an_import_stays_out_of_anothers_branch(owner, stranger, path, words):
    save_target(stranger, None, {"path": "hosts"})
    with pytest.raises(ValidationError, match=f"Line 3: .*{words}"):
        import_targets(owner, f"path\nshops.one\n{path}".encode())
    assert stored() == {"hosts": {}}
