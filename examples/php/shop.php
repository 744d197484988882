<?php

// The settings and the database, which order.php and public/index.php share.

declare(strict_types=1);

/**
 * While a secret is being replaced, its setting holds several, with commas between them.
 *
 * @return non-empty-list<string>
 */
function secrets(string $name): array
{
    return preg_split('/[,\s]+/', (string) getenv($name), flags: PREG_SPLIT_NO_EMPTY)
        ?: throw new RuntimeException("$name is not set. Run: set -a; . ./.env; set +a");
}

function connect(): PDO
{
    $db = new PDO('sqlite:' . (getenv('SHOP_DB') ?: __DIR__ . '/shop.db'), options: [PDO::ATTR_TIMEOUT => 10]);
    $db->exec('
        CREATE TABLE IF NOT EXISTS checkouts (reference TEXT PRIMARY KEY, expires_at TEXT NOT NULL, status TEXT);
        CREATE TABLE IF NOT EXISTS orders (reference TEXT PRIMARY KEY, amount TEXT NOT NULL, currency TEXT NOT NULL);
        CREATE TABLE IF NOT EXISTS events (id TEXT PRIMARY KEY, type TEXT NOT NULL);
        CREATE TABLE IF NOT EXISTS shipments (reference TEXT NOT NULL);
        CREATE INDEX IF NOT EXISTS shipments_by_reference ON shipments (reference);');
    return $db;
}

/** Runs one query, and returns its first value, or false if it found no row. */
function read(PDO $db, string $sql, string ...$values): mixed
{
    $statement = $db->prepare($sql);
    $statement->execute($values);
    return $statement->fetchColumn();
}

/** Runs one statement, and returns the number of rows that it changed. */
function write(PDO $db, string $sql, string ...$values): int
{
    $statement = $db->prepare($sql);
    $statement->execute($values);
    return $statement->rowCount();
}
