<?php

// Receives Sika's events, and ships each order once, when it is paid.

declare(strict_types=1);

// PHP can answer 200 after a fatal error. Sika must send the event again unless this script gets to its end.
http_response_code(500);

require __DIR__ . '/../shop.php';

const MAX_EVENT_BYTES = 128 * 1024;
const MAX_AGE_SECONDS = 5 * 60;

/** Checks a Standard Webhooks signature. It covers the bytes as they came, so nothing may parse them first. */
function isAuthentic(string $body): bool
{
    $id = $_SERVER['HTTP_WEBHOOK_ID'] ?? '';
    $timestamp = $_SERVER['HTTP_WEBHOOK_TIMESTAMP'] ?? '';
    foreach (secrets('SIKA_DESTINATION_SECRET') as $secret) {
        $key = base64_decode(str_replace('whsec_', '', $secret), true)
            ?: throw new RuntimeException('SIKA_DESTINATION_SECRET is not whsec_ and a key in base64.');
        $expected = 'v1,' . base64_encode(hash_hmac('sha256', "$id.$timestamp.$body", $key, true));
        foreach (explode(' ', $_SERVER['HTTP_WEBHOOK_SIGNATURE'] ?? '') as $signature) {
            if (hash_equals($expected, $signature)) {
                return abs(time() - (int) $timestamp) <= MAX_AGE_SECONDS;
            }
        }
    }
    return false;
}

/** After Sika is restored from a backup, an order that has shipped can be announced again. */
function hasShipped(PDO $db, string $reference): bool
{
    return (bool) read($db, 'SELECT 1 FROM shipments WHERE reference = ?', $reference);
}

/** A closed order is kept, because it can be reopened. Its money ships nothing until then. */
function followOrder(PDO $db, string $type, stdClass $order): void
{
    write($db, 'UPDATE checkouts SET status = ? WHERE reference = ?', $order->status, $order->reference);
    if (in_array($type, ['order.expired', 'order.cancelled'], true)) {
        error_log("releasing the goods of $order->reference");
    }
    if (in_array($type, ['order.expired', 'order.cancelled', 'order.paid_late'], true) && $order->paid_minor > 0) {
        error_log("$order->reference is $order->status and holds money: refund it, or reopen it");
    }
}

/** The event's id and the shipment are committed together, so a repeat finds the id and ships nothing. */
function takeEvent(stdClass $event): int
{
    $db = connect();
    $db->beginTransaction();
    $isNew = write($db, 'INSERT OR IGNORE INTO events VALUES (?, ?)', $event->id, $event->type);
    if ($isNew && str_starts_with($event->type, 'order.')) {
        followOrder($db, $event->type, $event->data);
    }
    if (!$isNew || $event->type !== 'order.paid' || hasShipped($db, $event->data->reference)) {
        $db->commit();
        return 204;
    }
    $reference = $event->data->reference;
    if (!write($db, 'INSERT INTO shipments SELECT reference FROM orders WHERE reference = ?', $reference)) {
        // The event can arrive before order.php has saved the order. Refuse it, and Sika sends it again.
        $db->rollBack();
        error_log("$reference is paid, but this shop has no such order yet");
        return 409;
    }
    $db->commit();
    error_log("shipping $reference");
    return 204;
}

$body = (string) file_get_contents('php://input', length: MAX_EVENT_BYTES + 1);
if (strlen($body) > MAX_EVENT_BYTES) {
    http_response_code(413);
} elseif (!isAuthentic($body)) {
    http_response_code(401);
} else {
    http_response_code(takeEvent(json_decode($body, flags: JSON_THROW_ON_ERROR)));
}
