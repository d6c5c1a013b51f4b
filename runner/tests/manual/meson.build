if have_pytest
  foreach name : ['examples', 'pages']
    test('manual-' + name, python, args: pytest_args + files('test_manual_' + name + '.py'),
         kwargs: end_to_end)
  endforeach
endif
