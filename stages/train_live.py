"""Train the causal model that `polyphony live` runs."""

from polyphony import run_stage

if __name__ == "__main__":
    run_stage("train_live")
