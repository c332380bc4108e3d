"""The charts' colours. Each shows on light and on dark."""

BLUE, ORANGE, GREEN, PURPLE = "#2f7fe0", "#d9701a", "#12a06b", "#9a4cc4"
GREY, RED = "#8a8f98", "#e0453a"
SERIES = (
    BLUE,
    ORANGE,
    GREEN,
    PURPLE,
    "#d6457a",
    "#a89000",
)  # for things with no colour of their own
