"""Score the live model on the test videos."""

from polyphony import run_stage

if __name__ == "__main__":
    run_stage("evaluate_live")
