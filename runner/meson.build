subdir('evidence')
subdir('devices')
subdir('placement')
