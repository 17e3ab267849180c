"""The parts of the report: what a run holds, the paper's figures, tables and charts."""
