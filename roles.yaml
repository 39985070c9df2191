# Each video's role in each split that has run: train, validation or test. Keep this file in git.
# To test on more videos, change their roles here. Lists in the dataset's splits/ overrule it.
dealt_with: {"folds": 5, "validation": 0.15, "group": null, "camera": null}
splits:
  1:
    "take01": train
    "take02": train
    "take03": train
    "take04": train
    "take05": train
    "take06": validation
    "take07": train
    "take08": train
    "take09": train
    "take10": train
    "take11": train
    "take12": test
    "take13": train
    "take14": test
    "take15": train
    "take16": validation
    "take17": test
    "take18": train
    "take19": train
    "take20": train
    "take21": train
    "take22": train
    "take23": validation
    "take24": test
    "take25": train
    "take26": test
    "take27": test
    "take28": train
    "take29": train
    "take30": train
    "take31": validation
    "take32": test
