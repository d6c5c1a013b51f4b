matrix_sources += files(
  'agent_cells.c',
  'cell_ids.c', 'expand.c', 'gates.c', 'id_patterns.c', 'links.c', 'rule_index.c', 'shards.c')
unit_tests += {'matrix/expand': ['agent_cells', 'expand', 'gates', 'image_variants', 'shards']}
