subdir('evidence')
