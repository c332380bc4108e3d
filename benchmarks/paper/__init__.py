"""The evaluation of “Accelerating Anchors”, with our code."""
