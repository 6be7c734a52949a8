from cudakiln.cli import main

raise SystemExit(main())
