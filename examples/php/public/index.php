<?php

// Has a Pay button for each order, receives Sika's events, and ships each order once, when it is paid.

declare(strict_types=1);

// PHP can answer 200 after a fatal error. Sika must send the event again unless this script gets to its end.
http_response_code(500);

require __DIR__ . '/../shop.php';

const MAX_EVENT_BYTES = 128 * 1024;
const MAX_AGE_SECONDS = 5 * 60;
const FIELDS = ['phone' => 'Phone number', 'network' => 'Network', 'email' => 'E-mail address'];
const HEAD = '<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><title>Pay</title>';
const REFRESH = '<meta http-equiv="refresh" content="3">';

function page(int $status, string $html): never
{
    http_response_code($status);
    header('Cache-Control: no-store');
    exit(HEAD . $html);
}

function redirect(string $url): never
{
    header("Location: $url", response_code: 303);
    exit;
}

function tryAgain(string $reference): string
{
    return '<p><a href="/pay?order=' . urlencode($reference) . '">Try again</a>';
}

function typed(string $name): string
{
    return (string) filter_input(INPUT_POST, $name);
}

/** It posts to its own address. Sika says which fields the source needs, if one is missing. */
function form(stdClass $order, string $problem = ''): string
{
    $html = '<h1>' . htmlspecialchars("$order->reference: $order->currency $order->amount") . '</h1>';
    $html .= '<p role="alert">' . htmlspecialchars($problem) . '</p><form method="post">';
    foreach (FIELDS as $name => $label) {
        $value = htmlspecialchars(typed($name));
        $html .= "<p><label>$label (optional) <input name=\"$name\" value=\"$value\"></label>";
    }
    return "$html<p><button>Pay</button></form>";
}

/** Sika makes one attempt for one key, however often it is asked. */
function startAttempt(string $source, string $key, stdClass $order): never
{
    $shopUrl = rtrim(getenv('SHOP_URL') ?: "http://127.0.0.1:{$_SERVER['SERVER_PORT']}", '/');
    $wish = ['reference' => $order->reference, 'source' => $source, 'return_url' => "$shopUrl/pay?key=$key"];
    foreach (array_keys(FIELDS) as $name) {
        $wish[$name] = typed($name);
    }
    [$status, $answer] = callSika('/v1/attempts', $wish, "Idempotency-Key: $key");
    if (!in_array($status, [200, 201, 400, 409], true) || $answer === null) {
        error_log('Could not start a payment at ' . sikaUrl() . ': ' . (error_get_last()['message'] ?? "HTTP $status"));
        page(502, form($order, 'Something went wrong. It is safe to press Pay again.'));
    }
    if ($status >= 400) {
        $wayOut = $answer->error === 'conflict' ? tryAgain($order->reference) : '';
        page($status, form($order, $answer->message) . $wayOut);
    }
    write(connect(), 'UPDATE tries SET attempt_id = ? WHERE key = ?', $answer->id, $key);
    redirect("/pay?key=$key&onward=1");
}

/** It ships nothing. Only $onward redirects, so a payer who comes back from the provider is not sent away again. */
function showAttempt(string $id, bool $onward): never
{
    [$status, $attempt] = callSika("/v1/attempts/$id");
    if ($status !== 200) {
        error_log("Could not read $id at " . sikaUrl() . ': ' . (error_get_last()['message'] ?? "HTTP $status"));
    }
    $url = $attempt->action->url ?? null;
    if ($url && $onward && $attempt->status === 'waiting') {
        redirect($url);
    }
    page(200, match ($attempt->status ?? 'unknown') {
        'paid' => '<p>Thank you. Your payment has arrived.',
        'failed', 'expired' => '<p>' . htmlspecialchars($attempt->reason) . tryAgain($attempt->reference),
        'waiting' => $url
            ? REFRESH . '<p><a href="' . htmlspecialchars($url) . '">Go to the payment page</a>'
            : REFRESH . '<p>Approve ' . htmlspecialchars("$attempt->currency $attempt->amount") . ' on your phone.',
        default => REFRESH . '<p>We are checking your payment. If your phone asks you to approve it, go ahead.',
    });
}

/** Each try has a random key in its address, so a double click, a reload and Back all have the same one. */
function payPage(bool $isPost): never
{
    $source = getenv('SHOP_SOURCE') ?: page(503, '<p>SHOP_SOURCE is not set.');
    $db = connect();
    $key = isset($_GET['order']) ? bin2hex(random_bytes(16)) : (string) filter_input(INPUT_GET, 'key');
    $newTry = 'INSERT INTO tries SELECT ?, reference, NULL FROM orders WHERE reference = ?';
    if (isset($_GET['order']) && write($db, $newTry, $key, (string) filter_input(INPUT_GET, 'order'))) {
        redirect("/pay?key=$key");
    }
    $find = $db->prepare('
        SELECT * FROM tries JOIN orders USING (reference) LEFT JOIN checkouts USING (reference) WHERE key = ?');
    $find->execute([$key]);
    $order = $find->fetchAll(PDO::FETCH_OBJ)[0] ?? page(404, '<p>There is no such order.');
    if ($order->attempt_id) {
        $isPost ? redirect("/pay?key=$key&onward=1") : showAttempt($order->attempt_id, isset($_GET['onward']));
    }
    if (in_array($order->status, ['paid', 'cancelled', 'expired'], true)) {
        page(200, "<p>This order is $order->status.");
    }
    $isPost ? startAttempt($source, $key, $order) : page(200, form($order));
}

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
    // A person makes a payment link, so this shop has no order for it.
    $row = str_starts_with($reference, 'link-') ? 'VALUES (?)' : 'SELECT reference FROM orders WHERE reference = ?';
    if (!write($db, "INSERT INTO shipments $row", $reference)) {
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
} elseif (parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH) === '/pay') {
    payPage($_SERVER['REQUEST_METHOD'] === 'POST');
} elseif (!isAuthentic($body)) {
    http_response_code(401);
} else {
    http_response_code(takeEvent(json_decode($body, flags: JSON_THROW_ON_ERROR)));
}
