<?php

// The settings, the calls to Sika and the database, which order.php and public/index.php share.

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

function sikaUrl(): string
{
    return rtrim(getenv('SIKA_URL') ?: 'http://127.0.0.1:9000', '/');
}

/** @return array{int, mixed} The status, which is 0 if no answer came, and the answer's JSON. */
function callSika(string $path, ?array $body = null, string ...$headers): array
{
    $key = secrets('SIKA_WRITE_KEYS')[0];
    $answer = @file_get_contents(sikaUrl() . $path, context: stream_context_create(['http' => [
        'method' => $body ? 'POST' : 'GET',
        'header' => ["Authorization: Bearer $key", 'Content-Type: application/json', ...$headers],
        'content' => $body ? json_encode($body, JSON_THROW_ON_ERROR) : '',
        'timeout' => 15,
        'ignore_errors' => true,
    ]]));
    return $answer === false ? [0, null] : [(int) explode(' ', $http_response_header[0])[1], json_decode($answer)];
}

function connect(): PDO
{
    $db = new PDO('sqlite:' . (getenv('SHOP_DB') ?: __DIR__ . '/shop.db'), options: [PDO::ATTR_TIMEOUT => 10]);
    $db->exec('
        CREATE TABLE IF NOT EXISTS checkouts (reference TEXT PRIMARY KEY, expires_at TEXT NOT NULL, status TEXT);
        CREATE TABLE IF NOT EXISTS orders (reference TEXT PRIMARY KEY, amount TEXT NOT NULL, currency TEXT NOT NULL);
        CREATE TABLE IF NOT EXISTS tries (key TEXT PRIMARY KEY, reference TEXT NOT NULL, attempt_id TEXT);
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
