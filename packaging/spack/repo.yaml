# Without `api`, both Spack 0.23 and Spack 1 read this repository.
repo:
  namespace: rankgrid
