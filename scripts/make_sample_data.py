"""Write data/data.csv: a small simulated market that shows the plainest format the reader takes."""

from pathlib import Path

from localagent.files import write_text
from localagent.panel.simulate import simulated_market


def sample_csv() -> str:
    frame = simulated_market(seed=0, stocks=24, days=260).frame
    return frame.drop("vwap").cast({"volume": int}).sort("date", "symbol").write_csv()


if __name__ == "__main__":
    write_text(Path(__file__).resolve().parents[1] / "data/data.csv", sample_csv())
