from .cell_scores import number_in as number_in
