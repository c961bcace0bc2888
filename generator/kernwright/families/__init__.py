"""One folder for each family: its spec, its builders, its model and its checks. `kernwright.family` lists them."""
