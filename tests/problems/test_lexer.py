import pytest

from oprover.problems.lexer import imports


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("\ufeffimport A.B\r\nimport «c d».E\r\n", ["A.B", "«c d».E"]),
        (
            "/- import No /- nested -/ -/ module\nprelude\npublic meta import all A -- import No",
            ["A"],
        ),
        ("import A import B\ntheorem t : True := sorry\nimport No", ["A", "B"]),
        ('def s := "\nimport No"', []),
        ("/- never closed\nimport No", []),
    ],
)
def test_imports_are_those_of_the_header(source, names):
    assert imports(source) == names
