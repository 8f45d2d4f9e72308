from oprover.cli.main import main

raise SystemExit(main())
