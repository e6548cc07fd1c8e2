"""Who is with whom, from poses or ranges.

`detect.detect` runs on a recording. An agent passes its own pose through `motion.Motion`, and its frames to a
`classifier.Classifier`, or its ranges to `ranging.Ranging`. `training.train` fits a model.
"""
