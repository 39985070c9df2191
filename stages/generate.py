"""Make the synthetic demo dataset."""

from polyphony.demo import generate
from polyphony.pipeline import paths
from polyphony.pipeline.stage import Stage, run_stage


def main(stage: Stage) -> None:
    generate(paths.DEMO, stage.params.generate["demo"])


if __name__ == "__main__":
    run_stage("generate", main)
