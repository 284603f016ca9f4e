# nbdev reads only this file. The site is configured in ../_quarto.yml.
project:
  type: website

metadata-files: [nbdev.yml, ../_quarto.yml]
