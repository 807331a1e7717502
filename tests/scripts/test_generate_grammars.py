from scripts.generate_grammars import files


def test_the_grammars_are_current():
    for path, text in files().items():
        assert path.read_text(encoding="utf-8") == text, "run: python scripts/generate_grammars.py"
