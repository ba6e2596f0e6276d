CREATE TABLE coverage (
    suite TEXT NOT NULL,
    instruction TEXT NOT NULL,
    guards TEXT NOT NULL,
    PRIMARY KEY (suite, instruction)
);

CREATE TABLE tallies (
    case_digest BLOB NOT NULL,
    request BLOB NOT NULL,
    in_service INTEGER NOT NULL,
    passed INTEGER NOT NULL,
    trials INTEGER NOT NULL,
    created INTEGER NOT NULL,
    PRIMARY KEY (case_digest, request)
) WITHOUT ROWID;
