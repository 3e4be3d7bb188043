"""Times corebusy beside its peers. Run it through scripts/bench."""
