<?php
// Flawed on purpose. Each route is its sample value and what it does with a value.
$routes = [
    '/sum' => ['1+2', fn($q) => eval("return $q;")],
    '/greet' => ['you', fn($q) => eval("return \"Hello $q\";")],
    '/lookup' => ['me', fn($q) => shell_exec("echo $q")],
    '/lookup-quoted' => ['me', fn($q) => htmlspecialchars(shell_exec('echo ' . escapeshellarg($q)))],
    '/include' => ['terms.txt', fn($q) => @include "./$q"],
    '/basename' => ['terms.txt', fn($q) => @file_get_contents(basename($q))],
    '/input' => ['a', fn($q) => "<input value='" . htmlspecialchars($q, ENT_COMPAT) . "'>"],
    '/json' => ['a', fn($q) => '<script>q = ' . json_encode($q, JSON_HEX_TAG) . '</script>'],
    '/number' => ['3', fn($q) => 'Item ' . intval($q)],
    '/leave' => ['/', fn($q) => @header("Location: $q")],
];
$path = parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH);
if (isset($routes[$path])) {
    echo $routes[$path][1]($_GET['q'] ?? '');
} elseif ($path === '/') {
    foreach ($routes as $route => [$sample]) {
        echo "<a href='$route?q=" . urlencode($sample) . "'>Open</a>";
    }
} else {
    http_response_code(404);
}
