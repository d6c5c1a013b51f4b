if have_pytest
  placement_driver = executable('placement-driver', 'placement_driver.c', dependencies: placement_dep)
endif
