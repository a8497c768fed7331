// Each file adds its scenarios, which run in this order.

import './start';
