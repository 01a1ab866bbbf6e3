# To track another industry, copy the skill's folder and change this list, the title and SKILL.md.
title: {en: Memory chips, zh: 存储芯片}
symbols:
  - MU         # Micron: DRAM, NAND, HBM
  - SNDK       # Sandisk: NAND
  - WDC        # Western Digital: drives
  - STX        # Seagate: drives
  - SIMO       # Silicon Motion: controllers
  - RMBS       # Rambus: memory interfaces
  - 603986.SH  # 兆易创新: NOR flash, DRAM
  - 688008.SH  # 澜起科技: memory interfaces
  - 688525.SH  # 佰维存储: modules
  - 301308.SZ  # 江波龙: modules
  - 001309.SZ  # 德明利: controllers, modules
  - 300223.SZ  # 北京君正: DRAM and SRAM for cars
  - 00522.HK   # ASMPT: bonding tools for HBM
  - 01347.HK   # 华虹半导体: foundry for flash
  - 01385.HK   # 上海复旦: EEPROM, flash
