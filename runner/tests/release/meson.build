if have_pytest
  foreach name : ['compare', 'qualify', 'timings', 'untrusted']
    test('release-' + name, python,
         args: pytest_args + files('test_release_' + name + '.py'), kwargs: end_to_end)
  endforeach
endif
